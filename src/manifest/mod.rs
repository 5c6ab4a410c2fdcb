//! Reads and edits manifests as text.
