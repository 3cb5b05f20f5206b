"""Hugging Face architectures at a tiny size, with seeded random weights."""

import torch
import transformers as hf

_BERT = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
MODELS = {
    "gpt2": lambda: hf.GPT2LMHeadModel(
        hf.GPT2Config(vocab_size=99, n_embd=32, n_layer=2, n_head=2, bos_token_id=0, eos_token_id=0)
    ),
    "bert": lambda: hf.BertModel(hf.BertConfig(vocab_size=99, **_BERT)),
    "t5": lambda: hf.T5ForConditionalGeneration(
        hf.T5Config(
            vocab_size=99, d_model=32, d_kv=16, d_ff=64, num_layers=2, num_heads=2, decoder_start_token_id=0
        )
    ),
    "resnet": lambda: hf.ResNetForImageClassification(
        hf.ResNetConfig(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1])
    ),
}


def build(name, device="cpu"):
    """The model and its inputs."""
    torch.manual_seed(0)
    model, ids = MODELS[name]().eval().to(device), torch.randint(1, 99, (2, 9))
    inputs = {"input_ids": ids, "attention_mask": (torch.arange(9) < torch.tensor([[9], [7]])).long()}
    if name == "t5":
        inputs["decoder_input_ids"] = ids
    if name == "resnet":
        inputs = {"pixel_values": torch.randn(2, 3, 32, 32)}
    return model, {key: tensor.to(device) for key, tensor in inputs.items()}


def forward(name, device="cpu"):
    model, inputs = build(name, device)
    with torch.no_grad():
        return model(**inputs)[0]


def generate(name, device="cpu"):
    model, inputs = build(name, device)
    prompt = {key: inputs[key][:1] for key in ("input_ids", "attention_mask")}
    return model.generate(
        **prompt, do_sample=False, min_new_tokens=6, max_new_tokens=6, pad_token_id=0
    ).tolist()


def train(device="cpu"):
    """The losses of five AdamW steps with dropout, and the gradients of the last."""
    model, inputs = build("gpt2", device)
    optimizer, losses = torch.optim.AdamW(model.train().parameters()), []
    for _ in range(5):
        optimizer.zero_grad()
        loss = model(**inputs, labels=inputs["input_ids"]).loss
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return losses, [parameter.grad for parameter in model.parameters()]
