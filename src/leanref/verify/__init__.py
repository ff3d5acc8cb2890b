"""Private. Works out again, offline, all that can be derived in what leanref wrote."""
