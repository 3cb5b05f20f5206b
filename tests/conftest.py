import torch

torch.set_num_threads(1)  # its idle threads would spin on the cores that other test workers need
