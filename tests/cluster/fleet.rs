//! Work on Applications that are already in the cluster.
