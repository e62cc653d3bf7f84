"""A real pipeline that runs on a CPU: whisper-tiny writes down the speech, and t5-small translates it."""

import wave
from collections.abc import Mapping

import numpy as np
from transformers import (
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    WhisperForConditionalGeneration,
    WhisperProcessor,
    logging,
)

from truemark.records import Reply

SAMPLE_RATE = 16_000
MOST_TOKENS = 200

logging.set_verbosity_error()
logging.disable_progress_bar()

# Loaded before any case is asked, so that a failed download stops the run instead of scoring zeros.
listener = WhisperProcessor.from_pretrained("openai/whisper-tiny")
whisper = WhisperForConditionalGeneration.from_pretrained("openai/whisper-tiny")
tokenizer = AutoTokenizer.from_pretrained("google-t5/t5-small")
t5 = AutoModelForSeq2SeqLM.from_pretrained("google-t5/t5-small")


def translate(case: Mapping[str, str]) -> Reply:
    transcript = transcribe(case["audio"], case["source_language"]) if case["mode"] == "voice" else None
    text = case["input"] if transcript is None else transcript
    task = f"translate {case['source_name']} to {case['target_name']}: {text}"
    [tokens] = t5.generate(**tokenizer(task, return_tensors="pt"), max_new_tokens=MOST_TOKENS)
    return Reply(tokenizer.decode(tokens, skip_special_tokens=True), transcript=transcript)


def transcribe(path: str, language: str) -> str:
    """Reads 16 kHz mono 16-bit WAV, which needs no audio library. `sox IN -r 16k -c 1 -b 16 OUT` makes it."""
    with wave.open(path) as file:
        if (file.getframerate(), file.getnchannels(), file.getsampwidth()) != (SAMPLE_RATE, 1, 2):
            raise ValueError(f"{path} is not 16 kHz mono 16-bit audio.")
        samples = np.frombuffer(file.readframes(file.getnframes()), dtype="<i2") / 2**15
    heard = listener(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt", return_attention_mask=True)
    [tokens] = whisper.generate(**heard, language=language, task="transcribe")
    return str(listener.decode(tokens, skip_special_tokens=True)).strip()
