//! A real kube-apiserver and a real Argo CD as plain processes on loopback.
