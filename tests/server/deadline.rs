//! A review answers within the API server's time limit, and its audit record claims no answer that did not.

use std::io::Write;
use std::sync::{Arc, Mutex, mpsc};

use serde_json::{Value, json};
use syncguard::webhook::server::{Answer, Effort, MAX_BODY_BYTES, Reviewer, Standing, Timeouts};
use tempfile::TempDir;

use crate::client::{TIMEOUT, exchange, post, review};
use crate::in_process::with_server;
use crate::process::Serve;

fn serve_with(severity: &str, expression: &str) -> Serve {
    let rule = json!({"id": "ours", "kinds": ["Application"], "expression": expression, "message": "No.", "severity": severity});
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("policy.yaml"), json!({"customRules": [rule]}).to_string()).unwrap();
    Serve::start_in(folder, &["--config", "policy.yaml"])
}

fn records(serve: Serve) -> Vec<Value> {
    serve.signal("TERM");
    serve.finish().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_rule_that_runs_out_of_time_fails_at_its_own_severity() {
    const SLOW: &str = "lists.range(size(project) * 300).all(a, lists.range(size(project)).all(b, \
                        lists.range(size(project) * 100).all(c, a + b + c >= 0)))";
    for (severity, verdict) in [("deny", "deny"), ("warn", "warn")] {
        let serve = serve_with(severity, SLOW);
        let answer =
            exchange(&mut serve.client().connect(), &post("/validate?timeout=3s", &review(0))).unwrap();
        assert!(answer.body.contains("since the review ran out of time"), "{answer:?}");
        assert_eq!(records(serve).iter().map(|record| &record["verdict"]).collect::<Vec<_>>(), [verdict]);
    }
}

#[test]
fn a_review_that_never_ends_is_answered_without_it() {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let reviewer: Reviewer = Box::new(move |_, _, effort| match effort {
        Effort::Brief => Ok(Answer::default()),
        Effort::Until(_) => Err(format!("{:?}", released.lock().unwrap().recv_timeout(TIMEOUT))),
        Effort::Skim => Ok(b"skimmed".to_vec().into()),
    });
    with_server(Timeouts::default(), reviewer, |client| {
        // The second waits for its turn behind the first.
        for _ in 0..2 {
            let answer = exchange(&mut client.connect(), &post("/validate?timeout=3s", b"")).unwrap();
            assert_eq!(answer.body, "skimmed");
        }
        drop(release);
    });
}

#[test]
fn a_provisional_answer_is_worked_out_again_and_only_the_last_is_reported() {
    let (calls, reported) = (Mutex::new(0), Arc::new(Mutex::new(Vec::new())));
    let reports = Arc::clone(&reported);
    let reviewer: Reviewer = Box::new(move |_, _, _| {
        *calls.lock().unwrap() += 1;
        let (call, reports) = (*calls.lock().unwrap(), Arc::clone(&reports));
        let standing = if call == 1 { Standing::Provisional } else { Standing::Final };
        let report = Box::new(move |is_in_time| reports.lock().unwrap().push((call, is_in_time)));
        Ok(Answer { body: call.to_string().into(), standing, report: Some(report) })
    });
    with_server(Timeouts::default(), reviewer, |client| assert_eq!(client.validate(b"").unwrap().body, "2"));
    assert_eq!(*reported.lock().unwrap(), [(2, true)]);
}

#[test]
fn a_write_that_is_too_large_to_read_is_denied_under_a_deny_rule() {
    // In the API server's order.
    let header =
        r#""uid":"1","kind":{"group":"argoproj.io","kind":"Application"},"name":"shop","operation":"CREATE""#;
    let body = format!(r#"{{"request":{{{header},"object":{{"spec":"{}"}}}}}}"#, "a".repeat(MAX_BODY_BYTES));
    let answer = serve_with("deny", "true").client().validate(body.as_bytes()).unwrap();
    assert!(answer.body.contains(r#""allowed":false"#) && answer.body.contains("overloaded"), "{answer:?}");
    assert_eq!(serve_with("warn", "true").client().validate(body.as_bytes()).unwrap().status, 413);
}

#[test]
fn so_is_one_whose_object_cannot_be_parsed() {
    let header = r#""uid":"1","kind":{"group":"argoproj.io","kind":"Application"},"operation":"CREATE""#;
    let body = format!(r#"{{"request":{{{header},"object":{{"spec":nonsense}}}}}}"#);
    let answer = serve_with("deny", "true").client().validate(body.as_bytes()).unwrap();
    assert!(answer.body.contains(r#""allowed":false"#), "{answer:?}");
    assert_eq!(serve_with("warn", "true").client().validate(body.as_bytes()).unwrap().status, 400);
}

#[test]
#[cfg(target_os = "linux")]
fn a_denial_that_nobody_waited_for_is_not_recorded_as_one() {
    let serve = serve_with("deny", "false");
    let mut connection = serve.client().connect();
    connection.flush().unwrap();
    serve.pause();
    connection
        .write_all(&post("/validate?timeout=5s", &review(0)))
        .and_then(|()| connection.flush())
        .unwrap();
    connection.sock.shutdown(std::net::Shutdown::Write).unwrap();
    serve.signal("CONT");
    assert!(exchange(&mut connection, b"").is_err(), "it must not be answered");
    assert_eq!(
        exchange(&mut serve.client().connect(), &post("/validate?timeout=0s", &review(0))).unwrap().status,
        503
    );

    let records = records(serve);
    assert!(!records.is_empty());
    for record in records {
        assert_eq!(
            json!([record["verdict"], record["wouldBe"], record["findings"]]),
            json!(["allow", "deny", []])
        );
        assert!(record["unchecked"].as_str().unwrap().contains("too late"));
    }
}
