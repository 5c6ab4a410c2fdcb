//! Starting, stopping, and output that nobody reads.

use std::io::Write;
use std::net::{TcpListener, TcpStream};

use serde_json::Value;

use crate::client::{exchange, is_closed, post, review, wait_until};
use crate::process::{Serve, command};

#[test]
fn both_endpoints_answer_on_one_connection() {
    let serve = Serve::start(&[]);
    let mut connection = serve.client().connect();
    for path in ["/validate?timeout=5s", "/mutate?timeout=5s"] {
        let response = exchange(&mut connection, &post(path, &review(0))).unwrap();
        assert!(response.head.contains("content-type: application/json"));
        let answer: Value = serde_json::from_str(&response.body).unwrap();
        assert_eq!(answer["response"]["uid"], "the-uid");
        assert_eq!(answer["response"]["allowed"], true);
    }
    assert_eq!(connection.conn.alpn_protocol(), Some(b"http/1.1".as_slice()));
    assert_eq!((serve.probe("/healthz").status, serve.probe("/readyz").status), (200, 200));
    #[cfg(target_os = "linux")]
    assert!(serve.status("Threads") <= 12);
}

#[test]
fn bad_flags_are_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().map(|address| (taken, address.to_string())).unwrap();
    let free = "--listen 127.0.0.1:0 --probe-listen 127.0.0.1:0";
    for (flags, expected) in [
        ("--ca-lifetime 30m".to_owned(), "at least 6 times --ca-settle"),
        ("--ca-lifetime 1h30m --leaf-lifetime 1d".to_owned(), "must not exceed --ca-lifetime"),
        ("--ca-settle soon".to_owned(), "expected a duration such as"),
        ("--drain-delay=-1s".to_owned(), "expected a duration such as"),
        ("--name Sync_Guard".to_owned(), "lower-case letters"),
        ("--tls-cert tls.crt".to_owned(), "--tls-key"),
        ("--standalone --ca-settle 1s".to_owned(), "cannot be used with"),
        (format!("--standalone --listen {}", taken.1), "(--listen)"),
        (format!("{free} --standalone --tls-cert a.crt --tls-key a.key"), "cannot read a.crt"),
        (format!("{free} --standalone --client-ca certs/throwaway.key"), "found no PEM certificate"),
        (free.to_owned(), "pass --standalone"),
    ] {
        let output = command(folder.path(), &flags.split(' ').collect::<Vec<_>>()).output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && message.contains(expected), "{flags}: {message}");
    }
}

#[test]
fn after_sigterm_it_is_not_ready_but_goes_on_answering() {
    let serve = Serve::start(&["--drain-delay", "1h"]);
    serve.signal("TERM");
    wait_until("it is not ready", || serve.probe("/readyz").status == 503);
    let response = serve.client().validate(&review(0)).unwrap();
    assert!(response.status == 200 && response.head.contains("connection: close"), "{response:?}");
    assert_eq!(serve.probe("/healthz").status, 200);
    // A second signal cuts the delay short.
    serve.signal("TERM");
    serve.finish();
}

#[test]
fn a_request_that_has_begun_is_finished_and_recorded() {
    let serve = Serve::start(&["--drain-delay", "100ms"]);
    let body = review(0);
    let mut idle = serve.client().connect();
    assert_eq!(exchange(&mut idle, &post("/validate", &body)).unwrap().status, 200);
    let mut begun = serve.client().begin(body.len());
    serve.signal("TERM");
    assert!(is_closed(&mut idle));
    wait_until("the port is closed", || TcpStream::connect(serve.address).is_err());
    assert_eq!(exchange(&mut begun, &body).unwrap().status, 200);
    assert_eq!(serve.finish().lines().count(), 2);
}

#[test]
fn blocked_outputs_stall_neither_reviews_nor_the_exit() {
    let serve = Serve::start(&[]);
    let mut log = serve.log_writer.try_clone().unwrap();
    // More than a pipe holds. The write ends when the reader is dropped.
    std::thread::spawn(move || log.write_all(&vec![b'\n'; 4 << 20]));

    let groups: Vec<_> = (0..50).map(|n| format!("{n:0100}")).collect();
    let mut long_record: Value = serde_json::from_slice(&review(0)).unwrap();
    long_record["request"]["userInfo"]["groups"] = groups.into();
    let request = post("/validate", long_record.to_string().as_bytes());
    let mut connection = serve.client().connect();
    wait_until("records are lost", || {
        assert!((0..500).all(|_| exchange(&mut connection, &request).unwrap().status == 200));
        serve.metric("audit_records_lost_total") > 0
    });
    // This one is logged.
    assert_eq!(serve.client().validate(b"nonsense").unwrap().status, 400);
    serve.signal("TERM");
    assert!(serve.finish().lines().count() > 0);
}
