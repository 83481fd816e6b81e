"""Holds the `kerata` program and its libraries, in bin and lib. The backend of Keras is `keras_kerata`."""
