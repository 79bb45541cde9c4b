"""Pretrained encoders: their files, their tokens, and the packed and padded ways to run them."""
