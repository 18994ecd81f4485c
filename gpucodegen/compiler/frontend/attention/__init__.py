"""softmax(Q K^T * scale + mask) V as one dispatch, which never stores the scores."""
