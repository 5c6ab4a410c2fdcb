//! The chart and the plain manifests.
