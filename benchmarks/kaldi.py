"""Our models in Kaldi's formats, so that Kaldi searches and trains on exactly the same ones.

Kaldi's phone and word u + 1 is our unit u. Its graphs are built as its `mkgraph.sh` builds them.
"""

import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from sublid.arrays import Floats, Ints
from sublid.decoding.decoder import Grammar
from sublid.decoding.paths import Decoding
from sublid.features.mfcc import Mfcc
from sublid.units.inventory import STATES, Inventory

EXACT = 1e5  # a beam that prunes nothing

_Arc = tuple[int, int, int, int, float]  # source, target, input, output, cost


def run(command: str, folder: Path) -> str:
    """Runs a pipeline in `folder`, with the programs in $SUBLID_KALDI first on the path."""
    path = os.pathsep.join([str(Path(os.environ["SUBLID_KALDI"]).absolute()), os.environ["PATH"]])
    shell = ["bash", "-eo", "pipefail", "-c", command]
    done = subprocess.run(shell, cwd=folder, env={**os.environ, "PATH": path}, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command}\n{done.stderr[-2000:]}")
    return done.stdout


def mfcc_options(mfcc: Mfcc) -> str:
    milliseconds = 1000 / mfcc.sample_rate
    return (
        f"--dither=0 --sample-frequency={mfcc.sample_rate} --frame-length={mfcc.length * milliseconds}"
        f" --frame-shift={mfcc.shift * milliseconds} --window-type={mfcc.window}"
        f" --preemphasis-coefficient={mfcc.preemphasis} --num-mel-bins={mfcc.num_mel_bins}"
        f" --num-ceps={mfcc.num_cepstra + 1} --cepstral-lifter={mfcc.lifter}"
        f" --low-freq={mfcc.low} --high-freq={mfcc.high}"
    )


def write_model(inventory: Inventory, folder: Path) -> None:
    """Writes `final.mdl` and `tree`. Kaldi has no streams, so the inventory has one."""
    (dimension,) = inventory.streams
    entries = [
        f"<TopologyEntry> <ForPhones> {unit + 1} </ForPhones> "
        + "".join(
            f"<State> {j} <PdfClass> {j} <Transition> {j} {p} <Transition> {j + 1} {1 - p} </State> "
            for j, p in enumerate(stay)
        )
        + f"<State> {STATES} </State> </TopologyEntry>"
        for unit, stay in enumerate(inventory.stay)
    ]
    (folder / "topo").write_text("\n".join(["<Topology>", *entries, "</Topology>"]))
    flat = run(f"gmm-init-mono --binary=false topo {dimension} - tree", folder)
    parts = [flat[: flat.index("<DIMENSION>")], f"<DIMENSION> {dimension} <NUMPDFS> {inventory.stay.size}"]
    for state in np.ndindex(inventory.stay.shape):
        used = inventory.weights[0][state] > 0
        precisions = 1 / inventory.variances[state][used]
        parts.append(
            f"<DiagGMM> <WEIGHTS> {_text(inventory.weights[0][state][used])}"
            f" <MEANS_INVVARS> {_text(inventory.means[state][used] * precisions)}"
            f" <INV_VARS> {_text(precisions)} </DiagGMM>\n"
        )
    (folder / "text.mdl").write_text("\n".join(parts))
    run("gmm-copy text.mdl final.mdl", folder)


def _text(array: Floats) -> str:
    return "[ " + "\n".join(" ".join(map(str, row)) for row in np.atleast_2d(array)) + " ]\n"


def write_graph(num_units: int, grammar: Grammar | None, folder: Path, back_off: bool = False) -> None:
    """Writes `HCLG.fst` beside the model, for the free loop or a grammar.

    With `back_off` the n-gram has Kaldi's usual empty arcs, which also open paths that the model forbids.
    Without, every history lists every unit: that is exact, but only fits small models.
    """
    spellings = [*((unit,) for unit in range(num_units)), *map(tuple, grammar.phrases if grammar else ())]
    marker = len(spellings) + 1
    arcs = [(0, 0, word, word, 0.0) for word in range(1, marker)]
    if grammar:
        arcs = list(_grammar_arcs(grammar, marker if back_off else 0))
    _compile(arcs, sorted({arc[0] for arc in arcs}), folder / "G.fst")
    _compile([*_lexicon_arcs(spellings, marker + 1), (0, 0, marker, marker, 0)], [0], folder / "L.fst")
    (folder / "markers").write_text(f"{marker}\n{marker + 1}\n")
    run(
        """fsttablecompose L.fst G.fst | fstdeterminizestar --use-log=true --delta=1e-6 |
        fstminimizeencoded --delta=1e-6 |
        fstcomposecontext --context-size=1 --central-position=0 --read-disambig-syms=markers ilabels |
        fstarcsort --sort_type=ilabel > CLG.fst
        make-h-transducer --transition-scale=1 --disambig-syms-out=marker-ids ilabels tree final.mdl H.fst
        fsttablecompose H.fst CLG.fst | fstdeterminizestar --use-log=true --delta=1e-6 |
        fstrmsymbols marker-ids | fstrmepslocal | fstminimizeencoded --delta=1e-6 |
        add-self-loops --self-loop-scale=1 final.mdl | fstconvert --fst_type=const > HCLG.fst""",
        folder,
    )


def _lexicon_arcs(spellings: Sequence[tuple[int, ...]], prefix_marker: int) -> Iterator[_Arc]:
    prefixes = {spelling[:n] for spelling in spellings for n in range(len(spelling))}
    last = 0
    for word, spelling in enumerate(spellings, 1):
        phones = [unit + 1 for unit in spelling] + [prefix_marker] * (spelling in prefixes)
        states = [0, *range(last + 1, last + len(phones)), 0]
        last += len(phones) - 1
        for i, phone in enumerate(phones):
            yield states[i], states[i + 1], phone, 0 if i else word, 0


def _grammar_arcs(grammar: Grammar, back_off_marker: int) -> Iterator[_Arc]:
    """States are the n-gram's histories, after a start state of their own."""
    ngram, weight, penalty = grammar.ngram, grammar.lm_weight, grammar.insertion_penalty
    for word in range(1, ngram.num_units + 1):
        yield (
            len(ngram.unit),
            word,
            word,
            word,
            penalty - weight * grammar.scores_first * ngram.log_prob[word],
        )
    for source in np.unique(ngram.state).tolist():
        history, base, listed = source, 0.0, set()
        while True:
            for node in range(ngram.children[history], ngram.children[history + 1]):
                if (word := ngram.unit[node] + 1) not in listed:
                    listed.add(word)
                    yield (
                        source,
                        ngram.state[node],
                        word,
                        word,
                        penalty - weight * (base + ngram.log_prob[node]),
                    )
            if history == 0:
                break
            history, base = ngram.suffix[history], base + ngram.backoff[history]
            if back_off_marker:
                yield source, ngram.state[history], back_off_marker, 0, -weight * base
                break


def _compile(arcs: Sequence[_Arc], finals: Sequence[int], path: Path) -> None:
    lines = [*(" ".join(map(str, arc)) for arc in arcs), *map(str, finals)]
    path.with_suffix(".txt").write_text("\n".join(lines) + "\n")
    run(f"fstcompile {path.stem}.txt | fstarcsort --sort_type=ilabel > {path.name}", path.parent)


def decode_command(beam: float) -> str:
    return (
        f"gmm-decode-faster --acoustic-scale=1 --beam={beam} --allow-partial=false"
        " final.mdl HCLG.fst ark:feats.ark ark,t:words ark:ali ark:best.lat"
    )


def read_decodings(folder: Path, spelled: Sequence[int] = ()) -> dict[str, Decoding]:
    """What `decode_command` wrote. `spelled` is the number of phones in each unit, if not always one."""
    words, scores = _table((folder / "words").read_text()), read_scores(folder)
    decodings = {}
    for key, lengths in read_lengths(folder).items():
        units = words[key].astype(int) - 1
        last_phones = np.cumsum(np.take(spelled, units) if spelled else np.ones_like(units)) - 1
        decodings[key] = Decoding(units, lengths.cumsum()[last_phones], scores[key])
    return decodings


def read_scores(folder: Path) -> dict[str, float]:
    run("nbest-to-linear ark:best.lat ark:/dev/null ark:/dev/null ark,t:graph ark,t:acoustic", folder)
    graph, acoustic = (_table((folder / name).read_text()) for name in ("graph", "acoustic"))
    return {key: -graph[key][0] - acoustic[key][0] for key in graph}


def read_lengths(folder: Path) -> dict[str, Ints]:
    """The frames of each phone in the alignments `ali`."""
    table = _table(run("ali-to-phones --write-lengths final.mdl ark:ali ark,t:-", folder).replace(";", ""))
    return {key: row[1::2].astype(int) for key, row in table.items()}


def _table(text: str) -> dict[str, Floats]:
    return {key: np.array(row, float) for key, *row in map(str.split, text.splitlines())}
