//! JSON pointers, as the JSON Patch library in Argo CD reads them.

use std::borrow::Cow;

use super::{Reading, Route, Step};

pub(super) fn read(text: &str) -> Reading<'_> {
    // The library discards whatever comes before the first slash. A trailing slash names the empty key.
    let Some((_, segments)) = text.split_once('/').filter(|_| !text.ends_with('/')) else {
        return Reading::Routes(Vec::new());
    };
    Reading::Routes(vec![Route { steps: segments.split('/').map(step).collect(), conditional: false }])
}

fn step(segment: &str) -> Step<'_> {
    if segment.parse::<i64>().is_ok() {
        Step::Number(segment)
    } else if segment.contains('~') {
        Step::Key(segment.replace("~1", "/").replace("~0", "~").into())
    } else {
        Step::Key(Cow::Borrowed(segment))
    }
}

/// A map key as a pointer segment.
pub fn escape(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(text: &str) -> Option<Vec<Step<'_>>> {
        let Reading::Routes(mut routes) = read(text) else { panic!("{text} has no routes") };
        routes.pop().map(|route| route.steps)
    }

    #[test]
    fn text_before_the_first_slash_is_discarded() {
        assert_eq!(steps("spec/replicas"), steps("/replicas"));
        assert_eq!(steps("#/spec/replicas"), steps("/spec/replicas"));
        for text in ["", "/", ".spec.replicas", "/spec/"] {
            assert_eq!(steps(text), None, "{text}");
        }
    }

    #[test]
    fn escapes_are_undone_once_and_a_stray_tilde_is_literal() {
        let expected = [Step::Key("a/b".into()), Step::Key("~1".into()), Step::Key("~x".into())];
        assert_eq!(steps("/a~1b/~01/~x").unwrap(), expected);
        assert_eq!(escape("~1/"), "~01~1");
    }

    #[test]
    fn only_integers_can_be_indexes() {
        let expected = [Step::Number("-1"), Step::Key("-".into()), Step::Key("*".into())];
        assert_eq!(steps("/-1/-/*").unwrap(), expected);
    }
}
