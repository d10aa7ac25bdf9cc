"""Grid users' tokens. `claims` judges one, `keys` and `fetching` find its key, and `sign_in` joins them."""
