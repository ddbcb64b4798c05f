"""The table of front ends. A row's code is imported only when that front end is used."""

from typing import NamedTuple


class Row(NamedTuple):
    """`code` names a subclass of `Frontend`, as module:class. `embeds` says that its windows have embeddings.

    One that `names_languages` gives log-posteriors over labels of its own, and no frames to train units on.
    """

    code: str
    embeds: bool = False
    names_languages: bool = False


FRONTENDS = {
    "mfcc": Row("sublid.features.mfcc_frontend:MfccFrontend"),
    "encoder": Row("sublid.encoder.frontend:EncoderFrontend", embeds=True),
    "ready-made": Row("sublid.encoder.tiered:TieredFrontend", embeds=True, names_languages=True),
}
