//! Experiments on a cluster: edits, what-if and stepping.
