//! Globs in Argo CD's dialect (gobwas/glob).
