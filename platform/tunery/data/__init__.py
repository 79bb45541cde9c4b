"""From files, frames and data set names to training, validation and test examples."""
