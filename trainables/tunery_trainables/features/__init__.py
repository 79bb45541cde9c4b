"""Fixed features of texts, and the linear head that reads them."""
