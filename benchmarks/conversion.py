"""Compare converted checkpoints in llama.cpp with the originals in transformers.

    pip install torch transformers && python benchmarks/conversion.py [CASE ...]

Each case is a tiny checkpoint with random weights. Its row lengths are not multiples of 32, so the
matrices stay F16 and quantization noise hides no error. Token ids are compared with those of the
tokenizers library. The exit status is 1 if any case differs.
"""

import json
import os
import sys
import tempfile
import urllib.request
from pathlib import Path

import torch
import transformers
import xllamacpp
from huggingface_hub import hf_hub_download
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as splitters
from transformers.tokenization_utils_base import generate_merges

from dail_sql.hub_timeouts import clamp_hub_timeouts
from dail_sql.models.local.conversion.vocabulary import PRE_TOKENIZERS
from dail_sql.models.local.weights import fetch_weights, find_weights

MAX_ERROR = 0.03  # In log-probability, over the 10 most probable tokens.
CONTEXT_SIZE = 256
ROOT = Path(__file__).parent.parent
CORPUS = [path.read_text() for path in sorted((ROOT / "docs").glob("*.md"))]
TEXTS = [
    "SELECT a.name, COUNT(*) FROM t1 AS a WHERE  year >= 20245 AND x  = 1.50;\n\n\t-- it's",
    "Größe, naïve café, 每个城市有多少人? 🙂  12\r\n   I'LL path/to/File camelCase",
    *(ROOT / "README.md").read_text().split("\n\n"),
]
SPECIAL_TOKENS = ["<unk>", "<s>", "</s>", "<|endoftext|>", "<|end|>"]
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
LINEAR_ROPE = {"rope_type": "linear", "rope_theta": 2000.0, "factor": 4.0}
GEMMA = {"head_dim": 28, "query_pre_attn_scalar": 28, "sliding_window": 16}


def build_longrope(original_length):
    parameters = {
        "rope_type": "longrope",
        "rope_theta": 500.0,
        "partial_rotary_factor": 0.6,
        "short_factor": [1.0, 1.2, 1.4, 1.6, 1.8, 2.0],
        "long_factor": [3.0, 4.0, 5.0, 6.0, 7.0, 8.0],
    }
    return {"rope_parameters": parameters, "original_max_position_embeddings": original_length}


# The name -> model_type, the tokenizer (a hub id, or a style to train), and config.json's values.
CASES = {
    "llama2": ("llama", "prepend", {"rope_parameters": LINEAR_ROPE}),
    "llama3": ("llama", "llama-bpe", {"rope_parameters": LLAMA3_ROPE, "head_dim": 28}),
    "llama-bias": ("llama", "smaug-bpe", {"attention_bias": True, "mlp_bias": True}),
    "smollm2": ("llama", "HuggingFaceTB/SmolLM2-135M-Instruct", {"tie_word_embeddings": True}),
    "mistral": ("mistral", "metaspace", {}),
    "mistral-nemo": ("mistral", "tekken", {"head_dim": 28, "sliding_window": None}),
    "qwen2": ("qwen2", "qwen2", {"tie_word_embeddings": True}),
    "qwen3": ("qwen3", "qwen2", {"head_dim": 28}),
    "smollm3": ("smollm3", "HuggingFaceTB/SmolLM3-3B", {}),
    "granite": (
        "granite",
        "ibm-granite/granite-3.3-2b-instruct",
        {
            "attention_multiplier": 0.15,
            "embedding_multiplier": 3.0,
            "residual_multiplier": 0.5,
            "logits_scaling": 0.8,
        },
    ),
    "phi3": ("phi3", "prepend-rstrip", {}),
    "phi3-short": ("phi3", "gpt-4o", build_longrope(CONTEXT_SIZE)),
    "phi3-long": ("phi3", "gpt-4o", build_longrope(32)),
    "gemma2": ("gemma2", "replace", GEMMA | {"final_logit_softcapping": 10.0}),
    "gemma3": (
        "gemma3_text",
        "replace",
        GEMMA
        | {
            "rope_parameters": {
                "full_attention": LINEAR_ROPE,
                "sliding_attention": {"rope_type": "default", "rope_theta": 100.0},
            }
        },
    ),
}


def train_byte_level_tokenizer(style):
    name = "llama-bpe" if style == "smaug-bpe" else style
    pattern = next(patterns[0] for patterns, value in PRE_TOKENIZERS.items() if value == name)
    tokenizer = Tokenizer(models.BPE(ignore_merges=style in ("llama-bpe", "tekken")))
    tokenizer.pre_tokenizer = splitters.Sequence(
        [splitters.Split(Regex(pattern), "isolated"), splitters.ByteLevel(False, use_regex=False)]
    )
    trainer = trainers.BpeTrainer(
        vocab_size=2000,
        initial_alphabet=splitters.ByteLevel.alphabet(),
        special_tokens=SPECIAL_TOKENS,
        show_progress=False,
    )
    tokenizer.train_from_iterator(CORPUS, trainer)
    return tokenizer


def train_sentencepiece_tokenizer(style):
    """Derive the merges from the vocabulary, as transformers does for a SentencePiece model."""
    trained = Tokenizer(models.BPE())
    trained.pre_tokenizer = splitters.Metaspace()
    trained.train_from_iterator(CORPUS, trainers.BpeTrainer(vocab_size=2000, show_progress=False))
    pieces = sorted(trained.get_vocab(), key=trained.token_to_id)
    tokens = [*SPECIAL_TOKENS, *(f"<0x{byte:02X}>" for byte in range(256)), *pieces, "▁▁", "▁▁▁▁"]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    scores = {token: -index for token, index in vocabulary.items()}
    model = models.BPE(vocabulary, generate_merges(vocabulary, scores), byte_fallback=True)
    tokenizer = Tokenizer(model)
    replace = normalizers.Replace(" ", "▁")
    if style == "metaspace":
        tokenizer.pre_tokenizer = splitters.Metaspace(prepend_scheme="first", split=False)
    elif style == "replace":
        tokenizer.normalizer = replace
        tokenizer.pre_tokenizer = splitters.Split(" ", "merged_with_previous")
        tokenizer.add_tokens([AddedToken(text, normalized=False) for text in ("\n\n", "▁▁")])
    else:
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), replace])
    stripping_tokens = ("</s>", "<|end|>") if style == "prepend-rstrip" else ()
    tokenizer.add_special_tokens(
        [AddedToken(text, rstrip=text in stripping_tokens) for text in SPECIAL_TOKENS]
    )
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    return tokenizer


def build_tokenizer(style):
    if "/" in style:
        clamp_hub_timeouts()
        return Tokenizer.from_file(hf_hub_download(style, "tokenizer.json"))
    if style in ("prepend", "prepend-rstrip", "metaspace", "replace"):
        return train_sentencepiece_tokenizer(style)
    return train_byte_level_tokenizer(style)


def build_model(model_type, vocabulary_size, settings):
    defaults = {
        "vocab_size": vocabulary_size,
        "hidden_size": 80,
        "intermediate_size": 100,
        "num_hidden_layers": 6,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 1024,
        "bos_token_id": 1,
        "eos_token_id": 2,
        "pad_token_id": None,
    }
    config = transformers.AutoConfig.for_model(model_type, **defaults | settings)
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    torch.manual_seed(0)
    for name, parameter in model.named_parameters():
        is_vocabulary = "embed_tokens" in name or "lm_head" in name
        if parameter.ndim == 1:
            parameter.data += 0.2 * torch.randn_like(parameter)
        else:
            parameter.data.normal_(std=0.25 if is_vocabulary else 0.1)
    return model.eval()


def start_server(path):
    params = xllamacpp.CommonParams()
    params.model.path, params.hostnames = str(path), ["127.0.0.1"]
    params.n_ctx, params.n_parallel, params.warmup, params.verbosity = CONTEXT_SIZE, 1, False, 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = 1
    return xllamacpp.Server(params)


def post_json(server, route, body):
    url = f"{server.listening_address}/{route}"
    with urllib.request.urlopen(url, json.dumps(body).encode()) as response:
        return json.load(response)


def count_token_mismatches(server, tokenizer):
    """Each text is a turn between special tokens, as in a chat prompt."""
    special_tokens = [t.content for t in tokenizer.get_added_tokens_decoder().values() if t.special]
    start, end = special_tokens[1], special_tokens[4]
    prompts = [f"{start}{text}{end}\n{text}" for text in TEXTS]
    return sum(
        post_json(server, "tokenize", {"content": prompt, "add_special": True})["tokens"]
        != tokenizer.encode(prompt).ids
        for prompt in prompts
    )


def measure_error(server, model, token_ids):
    body = {"prompt": token_ids, "n_predict": 1, "n_probs": 10, "temperature": 0}
    body["grammar"] = 'root ::= "a"'  # The server withholds a token that is incomplete UTF-8.
    top_tokens = post_json(server, "completion", body)["completion_probabilities"][0][
        "top_logprobs"
    ]
    with torch.no_grad():
        expected = model(torch.tensor([token_ids]), logits_to_keep=1).logits[0, -1].log_softmax(-1)
    return max(abs(token["logprob"] - expected[token["id"]].item()) for token in top_tokens)


def compare_case(name, directory):
    model_type, style, settings = CASES[name]
    tokenizer = build_tokenizer(style)
    model = build_model(model_type, tokenizer.get_vocab_size() + 5, settings)  # With padding.
    model.save_pretrained(directory)
    tokenizer.save(str(directory / "tokenizer.json"))
    (directory / "chat_template.jinja").write_text("{{ messages[0].content }}")
    server = start_server(fetch_weights(find_weights(str(directory))))
    mismatch_count = count_token_mismatches(server, tokenizer)
    token_ids = tokenizer.encode(CORPUS[0][:2000]).ids
    error = max(measure_error(server, model, token_ids[:length]) for length in (50, 120, 200))
    print(f"{name:14} error {error:.3f}   token mismatches {mismatch_count}/{len(TEXTS)}")
    return error <= MAX_ERROR and not mismatch_count


def main():
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as root:
        os.environ["DAIL_CACHE_DIR"] = root
        results = [compare_case(name, Path(root, name)) for name in sys.argv[1:] or CASES]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
