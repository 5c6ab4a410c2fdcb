use proptest::prelude::*;

use super::*;

/// Routes as `a.*.0`, with a `?` after a conditional one.
fn routes(text: &str) -> String {
    let Reading::Routes(routes) = read(text) else { panic!("{text}: {:?}", read(text)) };
    let step = |step: &Step| match step {
        Step::Index(index) => index.to_string(),
        Step::Slice => ":".to_owned(),
        step => step.key().unwrap_or("*").to_owned(),
    };
    let route = |route: &Route| {
        route.steps.iter().map(step).collect::<Vec<_>>().join(".") + if route.conditional { "?" } else { "" }
    };
    routes.iter().map(route).collect::<Vec<_>>().join(" ")
}

#[test]
fn paths_are_followed_through_pipes_filters_and_branches() {
    for (text, expected) in [
        (r#".data["a[0]"]"#, "data.a[0]"),
        (r#".data."a\"b""#, "data.a\"b"),
        (".spec.x[] | select(.a).b", "spec.x.*.b?"),
        (".spec | select(.x[].a) | .b", "spec.b?"),
        (".spec | (.a, .b[-1]) | .c", "spec.a.c spec.b.-1.c"),
        (r#".data["a", "b"]"#, "data.a data.b"),
        (".a.[]?.b", "a.*.b"),
        (".a[1:][].b", "a.:.b"),
        (".a | first | .b", "a.0.b"),
        ("if .a then .b else empty end", "b?"),
        (".a // .b", "a? b?"),
        (".a as $x | .b[] | select(. == $x)", "b.*?"),
        (".a # why\n", "a"),
    ] {
        assert_eq!(routes(text), expected, "{text}");
    }
}

#[test]
fn what_depends_on_the_data_is_not_followed() {
    for text in ["..|.a?", ".a[.b]", r#".a["\(.b)"]"#, "def f: .a; f", r#"getpath(["a"])"#, ".a) | del(.b"] {
        assert_eq!(read(text), Reading::Unfollowed, "{text}");
    }
}

#[test]
fn no_input_exhausts_a_small_stack_or_takes_long() {
    let forms = [
        ("(", ".", ")"),
        ("[", ".", "]"),
        (".[", "0", "]"),
        ("{a:", ".", "}"),
        ("\"\\(", ".", ")\""),
        (".\"\\(", ".", ")\""),
        ("(\")\"|", ".", ")"),
        ("select(", ".", ")"),
        ("-", "1", ""),
        ("try ", ".", ""),
        ("if . then ", ".", " end"),
        ("def f: ", ".", "; f"),
        ("label $a|", ".", ""),
        ("reduce ", ".", " as $a (.;.)"),
        (". as $a|", ".", ""),
        (".a|", ".", ""),
        (".a,", ".", ""),
        ("(.a,.b)|", ".", ""),
        ("", ". ", "[0,1]"),
        ("", ". ", " .a?"),
    ];
    let read_all = move || {
        for (open, middle, close) in forms {
            for count in (1..140).chain([500, 1000, 4000, 100_000]) {
                let text = format!("{}{middle}{}", open.repeat(count), close.repeat(count));
                assert!(!matches!(read(&text), Reading::Invalid(_)), "{count} times {open}{close}");
                read(&open.repeat(count));
            }
        }
    };
    // Half of what a worker thread has.
    std::thread::Builder::new().stack_size(1 << 20).spawn(read_all).unwrap().join().unwrap();
}

proptest! {
    #[test]
    fn the_short_cut_agrees_with_the_parser(
        text in r#"\.(a|"b.c")(\.a1|\._|\.and|\."x/y"|\["k\]"\]|\[\]|\[07\]|\?|\.|\[|"|-|0){0,6}"#
    ) {
        if let Some(steps) = plain::steps(&text) {
            prop_assert_eq!(read_in_full(&text), Reading::Routes(vec![Route::new(steps)]));
        }
    }
}
