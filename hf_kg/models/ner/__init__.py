"""Named entity taggers: a CRF on a BiLSTM or on a Hub encoder."""
