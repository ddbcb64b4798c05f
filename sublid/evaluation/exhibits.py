"""The example that the report draws."""

from collections.abc import Sequence

from sublid.corpus.utterance import Utterance
from sublid.evaluation.report import Example
from sublid.features.views import opening
from sublid.model import Model

_EXAMPLE_SECONDS = 5
_MOST_TIERS = 3
_SEGMENT_RATE = 10.0  # for a model of phones alone


def make_example(model: Model, utterances: Sequence[Utterance], allow_pipes: bool) -> Example | None:
    """The first utterance that opens with speech, with its segments and its own language's units."""
    from sublid.units.segmentation import segment_at_rate

    frontend = model.parts.frontend
    for utterance in utterances[:20]:
        samples = opening(utterance, _EXAMPLE_SECONDS, frontend.sample_rate, allow_pipes)
        for piece in (piece for piece in frontend.pieces([samples]) if piece.windows):
            if not model.tokenizers:
                tiers = {"windows": [(window.start, window.end, "") for window in piece.windows]}
                return Example(samples, frontend.sample_rate, utterance.id, tiers)
            rate = next((t.segment_rate for t in model.tokenizers if t.segment_rate), _SEGMENT_RATE)
            ends = segment_at_rate(
                frontend.prepare(piece.frames, piece.speech).static, rate, frontend.frame_shift
            )
            chosen = [t for t in model.tokenizers if t.language in ("", utterance.language)][:_MOST_TIERS]
            tiers = {"segments": [(*span, "") for span in frontend.spans([piece], ends)]}
            return Example(
                samples, frontend.sample_rate, utterance.id, tiers | model.unit_tiers([piece], chosen)
            )
    return None
