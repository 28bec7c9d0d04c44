"""A model in Q8_0 that answers each token with a known one, so that a test knows its whole reply.

After "a" it says "bcdexyz": "e" sets off an activation of 128,000, which moves it on to "x". After "m" it
says "nmnm" without end. After "p" it says "q" and <|end|>, which the file calls a normal token.
"""

from pathlib import Path

import gguf
import numpy

TOKENS = ["<unk>", "<s>", "</s>", "<|end|>", "\u2581", *"abcdefghijklmnopqrstuvwxyz"]
WIDTH = 64


def write_alphabet(path: Path) -> Path:
    at = TOKENS.index
    following = dict(zip(TOKENS[4:], [*TOKENS[5:], "</s>"])) | {"n": "m", "q": "<|end|>", "<|end|>": "y"}
    matrices = {f"blk.0.{part}": numpy.zeros((WIDTH, WIDTH)) for part in ("attn_q", "attn_k", "ffn_gate", "ffn_up", "ffn_down")}
    matrices |= {"token_embd": numpy.eye(len(TOKENS), WIDTH), "output": numpy.zeros((len(TOKENS), WIDTH))}
    for token, then in following.items():
        matrices["output"][at(then), at(token)] = 1
    # A norm takes a token's 1 to 8.
    matrices["blk.0.ffn_gate"][0, at("e")], matrices["blk.0.ffn_up"][0, at("e")] = 40, 50
    matrices["blk.0.ffn_down"][at("w"), 0] = 1
    # The mean of the earlier tokens is added where the output does not look, so that it changes only how sure the model is.
    matrices["blk.0.attn_v"] = numpy.eye(WIDTH)
    matrices["blk.0.attn_output"] = numpy.eye(WIDTH, k=-32) / 256

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(1)
    writer.add_head_count(2)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(TOKENS)
    writer.add_token_types([2, 3, 3] + [1] * (len(TOKENS) - 3))
    writer.add_token_scores([0.0] * len(TOKENS))
    writer.add_chat_template("{{ messages[-1].content }}")
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", numpy.ones(WIDTH, "<f4"))
    kind = gguf.GGMLQuantizationType.Q8_0
    for name, values in matrices.items():
        writer.add_tensor(f"{name}.weight", gguf.quantize(values.astype("<f4"), kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
