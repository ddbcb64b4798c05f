#!/usr/bin/env python3
"""Synthesises Basque, Spanish and English weather forecasts with espeak-ng. CORPUS is not read.

Every voice speaks every language. Train, dev and test share no voice and no sentence.
The synthesiser's own phone times go to OUT_DIR/synthesiser.ctm, under each WAV file's stem.
"""

import itertools
import random
import re
from collections.abc import Iterator

import numpy as np
import soundfile

from sublid.corpus.reader import Request, run_reader
from sublid.corpus.utterance import SPLITS, Utterance
from sublid.errors import SublidError
from sublid.io.source import Source
from sublid.phones.synthesis import Speech, Synthesiser

OPTIONS = {"train": "150", "dev": "40", "test": "50"}
MOST_SENTENCES = 5000
SAMPLE_RATE = 16000

# espeak-ng's variants.
VOICES = {
    "train": "m1 m2 m3 m6 m7 f1 f2 f4 Andy Annie Denis Gene Hugo linda belinda antonio",
    "dev": "m4 f3 Lee Mario aunty Diogo",
    "test": "m5 m8 f5 Michael Andrea steph",
}

# A <name> stands for one of its rule's alternatives, which | separates.
GRAMMARS = {
    "eu": {
        "sentence": "<when> <where> <weather>|<where> <weather> <when>|<where> <warmth>|<when> <wind>",
        "when": "<day> <time>",
        "day": "gaur|bihar|etzi|astelehen|astearte|asteazken|ostegun|ostiral|larunbat|igande",
        "time": "goizean|eguerdian|arratsaldean|iluntzean|gauean",
        "where": "kostaldean|barnealdean|mendi inguruetan|iparraldean|hegoaldeko haranetan|hiri handietan"
        "|itsasoan|ibaien ondoan|leku gehienetan",
        "weather": "euria egingo du|zaparradak botako ditu|elurra egin dezake|eguzkia izango da nagusi"
        "|zerua hodeitsu egongo da|ekaitzak jo dezake|lainoa sortuko da|ostarteak zabalduko dira"
        "|txingorra bota dezake|giro freskoa izango dugu|izotza egingo du|zirimiria ariko da",
        "warmth": "tenperatura <number> gradura <change> da|maximoak <number> gradukoak izango dira",
        "change": "igoko|jaitsiko|iritsiko",
        "number": "hiru|lau|bost|sei|zazpi|zortzi|bederatzi|hamar|hamabi|hamabost|hogei|hogeita bi",
        "wind": "<direction> haizea <force> ibiliko da|<direction> haizeak <force> joko du",
        "direction": "iparraldeko|hegoaldeko|ekialdeko|mendebaldeko",
        "force": "ahul|bizi|gogor|zakar|pixka bat",
    },
    "es": {
        "sentence": "<when> <weather> <where>|<where> <weather> <when>|<where> <warmth>|<when> <wind>",
        "when": "<day> <time>",
        "day": "hoy|mañana|pasado mañana|el lunes|el martes|el miércoles|el jueves|el viernes|el sábado"
        "|el domingo",
        "time": "al amanecer|a mediodía|por la tarde|a última hora|por la noche",
        "where": "en la costa|en el interior|cerca de las montañas|en el norte|en los valles del sur"
        "|en las grandes ciudades|en alta mar|junto a los ríos|en casi toda la región",
        "weather": "lloverá con fuerza|caerán algunos chubascos|puede volver a nevar|lucirá el sol"
        "|el cielo estará cubierto|habrá riesgo de tormentas|se formarán nieblas|se abrirán claros"
        "|puede caer granizo|tendremos un ambiente fresco|se esperan heladas|seguirá la llovizna",
        "warmth": "la temperatura <change> hasta los <number> grados|las máximas serán de <number> grados",
        "change": "subirá|bajará|llegará",
        "number": "tres|cuatro|cinco|seis|siete|ocho|nueve|diez|doce|quince|veinte|veintidós",
        "wind": "soplará viento <force> del <direction>|el viento del <direction> será <force>",
        "direction": "norte|sur|este|oeste",
        "force": "flojo|moderado|fuerte|racheado|muy suave",
    },
    "en": {
        "sentence": "<when> <weather> <where>|<where> <weather> <when>|<where> <warmth>|<when> <wind>",
        "when": "<day> <time>",
        "day": "tomorrow|next Monday|on Monday|on Tuesday|on Wednesday|on Thursday|on Friday|on Saturday"
        "|on Sunday|this Friday",
        "time": "morning|lunchtime|afternoon|evening|night",
        "where": "along the coast|further inland|around the mountains|in the north|in the southern valleys"
        "|in the larger cities|out at sea|close to the rivers|over most of the region",
        "weather": "it will rain heavily|there will be a few showers|it may snow again|we will enjoy sunshine"
        "|the sky will stay cloudy|there is a risk of thunder|patches of fog will form|the clouds will break"
        "|some hail could fall|the air will feel chilly|we expect a sharp frost|the usual drizzle continues",
        "warmth": "the temperature will <change> to <number> degrees|highs will be about <number> degrees",
        "change": "rise|drop|climb",
        "number": "three|four|five|six|seven|eight|nine|ten|twelve|fifteen|twenty|twenty two",
        "wind": "a <force> wind will blow from the <direction>|the <direction> wind will become <force>",
        "direction": "north|south|east|west",
        "force": "light|moderate|strong|gusty|very gentle",
    },
}


def expand(name: str, grammar: dict[str, str], rng: random.Random) -> str:
    alternative = rng.choice(grammar[name].split("|"))
    return re.sub(r"<(\w+)>", lambda match: expand(match[1], grammar, rng), alternative)


def sentences(language: str, rng: random.Random) -> Iterator[str]:
    """Random sentences, none of them twice."""
    seen = set()
    while True:
        sentence = expand("sentence", GRAMMARS[language], rng)
        if sentence not in seen:
            seen.add(sentence)
            yield f"{sentence[0].upper()}{sentence[1:]}."


def as_recorded(speech: Speech, rng: random.Random) -> Speech:
    """Adds a pause at each end and white noise 30 to 40 dB below the speech, and varies the level."""
    before, after = (rng.randrange(150, 300) * SAMPLE_RATE // 1000 for _ in range(2))
    samples = np.pad(speech.samples * (rng.uniform(0.3, 0.8) / np.abs(speech.samples).max()), (before, after))
    noise = np.random.default_rng(rng.getrandbits(64)).standard_normal(len(samples), np.float32)
    samples += noise * (samples.std() * 10 ** (-rng.uniform(30, 40) / 20))
    delay = before / SAMPLE_RATE
    return Speech(samples, SAMPLE_RATE, [(start + delay, end + delay, p) for start, end, p in speech.phones])


def read_sizes(options: dict[str, str]) -> dict[str, int]:
    if not all(options[split].isdecimal() for split in SPLITS):
        raise SublidError("the options train, dev and test are whole numbers of sentences a language")
    sizes = {split: int(options[split]) for split in SPLITS}
    if sum(sizes.values()) > MOST_SENTENCES:
        raise SublidError(f"the demo has at most {MOST_SENTENCES} sentences in each language; ask for fewer")
    return sizes


def synthesise(language: str, sizes: dict[str, int], seed: int) -> Iterator[tuple[str, str, str, Speech]]:
    """The split, voice, text and speech of each of one language's sentences."""
    rng = random.Random(f"{seed} {language}")
    synthesiser, texts = Synthesiser(), sentences(language, rng)
    for split, size in sizes.items():
        for voice in itertools.islice(itertools.cycle(VOICES[split].split()), size):
            text = next(texts)
            speech = synthesiser.speak(text, language, voice, rng.randint(150, 185), rng.randint(35, 65))
            yield split, voice, text, as_recorded(speech, rng)


def read(request: Request) -> Iterator[Utterance]:
    if unknown := sorted(set(request.languages) - set(GRAMMARS)):
        raise SublidError(f"the demo has no {unknown[0]!r}; its languages are {', '.join(GRAMMARS)}")
    sizes = read_sizes(request.options)
    request.notes.append("The speech is synthetic (espeak-ng): these figures say nothing about real speech.")
    folder = request.out_dir / "wav"
    folder.mkdir(parents=True, exist_ok=True)
    with (request.out_dir / "synthesiser.ctm").open("w", encoding="utf-8") as ctm:
        for language in filter(request.wants, GRAMMARS):
            for number, (split, voice, text, speech) in enumerate(synthesise(language, sizes, request.seed)):
                path = folder / f"{language}_{number:04d}.wav"
                soundfile.write(path, speech.samples, SAMPLE_RATE, "PCM_16")
                for start, end, phone in speech.phones:
                    ctm.write(f"{path.stem} 1 {start:.3f} {end - start:.3f} {phone}\n")
                duration = len(speech.samples) / SAMPLE_RATE
                yield Utterance(path.stem, Source(str(path)), language, voice, split, text, duration=duration)


if __name__ == "__main__":
    run_reader(read, __doc__, OPTIONS)
