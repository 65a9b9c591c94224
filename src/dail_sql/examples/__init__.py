"""The example pool, the skeleton predictor and the example selectors."""
