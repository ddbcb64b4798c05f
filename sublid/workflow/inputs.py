"""The kinds of file and folder that steps take as arguments, and the step that makes each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Input:
    """`holds` names the file that marks a data directory of this kind. Several of those may be given."""

    name: str
    made_by: str
    about: str
    holds: str = ""


DATA = Input("data", "prepare_data", "Kaldi data directories", "wav.scp")
FEATURED_DATA = Input("data", "extract_features", "Kaldi data directories with features", "feats.scp")
PRONUNCIATIONS = Input("pronunciations", "prepare_pronunciations", "the phones of the transcribed speech")
LANG = Input("lang", "prepare_lang", "the languages to identify")
FRONTEND = Input("frontend", "prepare_frontend", "the front end")
SEGMENTS = Input("segments", "segment", "acoustic segments")
CLUSTERS = Input("clusters", "cluster", "the segments' reference labels")
UNITS = Input("units", "train_units", "the sub-word HMMs")
PHONES = Input("phones", "train_phones", "the phone HMMs")
ALIGNMENTS = Input("alignments", "train_phones", "the phones' alignments")
TOKENS = Input("tokens", "tokenize_speech", "the freely decoded units of this speech")
LM = Input("lm", "train_lm", "the thesis's n-grams")
PHONOTACTICS = Input("phonotactics", "train_phonotactics", "the paper's phonotactic models")
LINEAR = Input("linear", "train_linear", "the linear back ends")
SCORES = Input("scores", "score", "the scores of this speech")
BIAS = Input("bias", "remove_bias", "the scores' bias")
CLASSIFIERS = Input("classifiers", "train_classifiers", "the classifiers, calibration and fusion")
POSTERIORS = Input("posteriors", "classify", "the log posteriors of this speech")
CONTROL = Input("control", "run_control", "the control that hears only non-speech")
RESULTS = Input("results", "evaluate", "results.json")
MODEL = Input("model", "pack_model", "a packed model")
