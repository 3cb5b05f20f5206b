"""Other libraries' arrays. The router loads an adapter when it first meets one of them."""
