"""An ordinary PyTorch program, for `opplugin preflight --soc ascend910b examples/similarity.py`."""

import torch
from transformers import AutoModel, AutoTokenizer

NAME = "sentence-transformers/all-MiniLM-L6-v2"
sentences = ["A cat sat on the mat.", "Rates rose again.", "The kitten lay on a rug."]
batch = AutoTokenizer.from_pretrained(NAME)(sentences, padding=True, return_tensors="pt")
with torch.no_grad():
    tokens = AutoModel.from_pretrained(NAME)(**batch).last_hidden_state
mask = batch.attention_mask.unsqueeze(-1)
vectors = torch.nn.functional.normalize((tokens * mask).sum(1).double() / mask.sum(1))
scores = vectors @ vectors.T
print(scores.masked_fill(torch.eye(3, dtype=torch.bool), -1).argmax(1).tolist())
