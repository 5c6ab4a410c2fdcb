//! The admission endpoints and the server that carries them.

pub mod server;
