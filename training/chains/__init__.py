"""Training the chain cover of `basic`, and the two small networks that go before it."""
