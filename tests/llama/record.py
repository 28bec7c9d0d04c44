"""Records what transformers gives in float, for check.py to hold examples/llama to.

record.py                   makes the tiny models in this folder afresh, with their records
record.py MODEL FILE        records 64 tokens and every logit, for three prompts
record.py MODEL FILE short  records 6 tokens and some logits, for one

Beside each tiny model is what llama.cpp's converter makes of it, with no vocabulary.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

HERE = Path(__file__).resolve().parent
PROMPTS = [
    "The capital of France is",
    "<|im_start|>user\nExplain why the sky is blue.<|im_end|>\n<|im_start|>assistant\n",
    " ".join(f"On day {day}, the keeper counted {day * 37 % 101} ships from the lighthouse." for day in range(1, 70)),
]
TINY: dict[str, dict[str, Any]] = {
    "sharded-llama3": {
        "head_dim": 16,
        "rope_parameters": {
            "rope_type": "llama3",
            "rope_theta": 500.0,
            "factor": 8.0,
            "low_freq_factor": 1.0,
            "high_freq_factor": 4.0,
            "original_max_position_embeddings": 32,
        },
    },
    "tied-yarn": {
        "tie_word_embeddings": True,
        "rope_parameters": {"rope_type": "yarn", "rope_theta": 900.0, "factor": 4.0, "original_max_position_embeddings": 64},
    },
    "qwen2": {"model_type": "qwen2"},
    "qwen3": {"model_type": "qwen3", "head_dim": 16},
    "qwen3-moe": {"model_type": "qwen3_moe", "head_dim": 8, "num_experts": 5, "num_experts_per_tok": 3, "moe_intermediate_size": 8, "norm_topk_prob": True},
    "mixtral": {"model_type": "mixtral", "num_local_experts": 3, "intermediate_size": 16},
}


def record(folder: Path, prompts: list[list[int]], tokens: int, logit_step: int, path: Path) -> None:
    model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    records = []
    for prompt in prompts:
        output = model(torch.tensor([prompt]))
        logits = [round(logit, 6) for logit in output.logits[0, -1, ::logit_step].tolist()]
        following: list[int] = []
        for _ in range(tokens):
            following.append(int(output.logits[0, -1].argmax()))
            output = model(torch.tensor([following[-1:]]), past_key_values=output.past_key_values)
        records.append({"ids": prompt, "following": following, "logit_step": logit_step, "logits": logits})
    path.write_text(json.dumps(records) + "\n", encoding="utf-8")


def make_tiny_models() -> None:
    for name, fields in TINY.items():
        torch.manual_seed(1)
        sizes = {"vocab_size": 64, "hidden_size": 32, "intermediate_size": 40, "num_hidden_layers": 2}
        heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 256}
        make: Any = AutoModelForCausalLM.from_config
        model = make(AutoConfig.for_model(**{"model_type": "llama", **sizes, **heads, **fields}, initializer_range=0.3))
        for weight in model.parameters():
            if weight.dim() == 1:
                weight.uniform_(0.5, 1.5)
        is_sharded = name.startswith("sharded")
        model.to(torch.bfloat16 if is_sharded else torch.float16)
        model.save_pretrained(HERE / name, max_shard_size="30KB" if is_sharded else "1GB")
        (HERE / name / "generation_config.json").unlink()
        record(HERE / name, [[i * i % 61 for i in range(530)]], 8, 1, HERE / f"{name}.json")


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    if len(sys.argv) == 1:
        make_tiny_models()
    else:
        tokenizer: Any = AutoTokenizer.from_pretrained(sys.argv[1])
        ids = [tokenizer(text).input_ids for text in PROMPTS]
        if sys.argv[3:] == ["short"]:
            record(Path(sys.argv[1]), ids[:1], 6, 499, Path(sys.argv[2]))
        else:
            record(Path(sys.argv[1]), ids, 64, 1, Path(sys.argv[2]))
