"""An ordinary PyTorch program, for `opplugin preflight --soc ascend910b examples/summarise.py`."""

import torch
from transformers import AutoModelForSeq2SeqLM

model = AutoModelForSeq2SeqLM.from_pretrained("google-t5/t5-small")
prompt = torch.tensor([[21603, 10, 37, 1712, 3, 7, 144, 30, 8, 6928, 5, 1]])
print(model.generate(prompt, max_new_tokens=8).tolist())
