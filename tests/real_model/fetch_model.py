"""Usage: fetch_model.py NAME FILE

Downloads a SmolLM2 model from Hugging Face and saves it as 8-bit GGUF, the format that llama.cpp serves.
llama.cpp's own converter needs torch, and this does not.
"""

import json
import sys
import tempfile
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 - without it numpy cannot hold the weights, which are bfloat16
import numpy
from huggingface_hub import snapshot_download
from safetensors import safe_open

EIGHT_BIT = gguf.GGMLQuantizationType.Q8_0


def write_shape(writer, config):
    for key, add in {
        "vocab_size": writer.add_vocab_size,
        "max_position_embeddings": writer.add_context_length,
        "num_hidden_layers": writer.add_block_count,
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "num_attention_heads": writer.add_head_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
        "rope_theta": writer.add_rope_freq_base,
    }.items():
        add(config[key])
    writer.add_rope_dimension_count(head_size(config))
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def write_tokenizer(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    tokens = [by_id[number] for number in range(len(by_id))]
    kinds = [gguf.TokenType.NORMAL] * len(tokens)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    writer.add_add_bos_token(False)


def write_weights(writer, folder, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safe_open(folder / "model.safetensors", framework="numpy") as stored:
        for name in stored.offset_keys():
            weights = stored.get_tensor(name).astype(numpy.float32)
            if name.endswith(("q_proj.weight", "k_proj.weight")):
                weights = weights[rotary_order(len(weights), head_size(config))]
            renamed = names.get_name(name, try_suffixes=[".weight"])
            if weights.ndim == 2:
                writer.add_tensor(renamed, gguf.quantize(weights, EIGHT_BIT), raw_dtype=EIGHT_BIT)
            else:
                writer.add_tensor(renamed, weights)


def head_size(config):
    return config["hidden_size"] // config["num_attention_heads"]


def rotary_order(rows, size):
    """Hugging Face rotates a head's row i with row i + size / 2, and llama.cpp rotates neighbours."""
    return [row - row % size + row % size // 2 + row % 2 * size // 2 for row in range(rows)]


def convert(folder, file):
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(file, arch="llama")
    write_shape(writer, config)
    write_tokenizer(writer, folder)
    write_weights(writer, folder, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main(name, file):
    # Only the finished file stays, so make never takes half of one for the model.
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        wanted = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
        folder = Path(snapshot_download(name, allow_patterns=wanted, local_dir=scratch))
        convert(folder, folder / file.name)
        (folder / file.name).replace(file)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
