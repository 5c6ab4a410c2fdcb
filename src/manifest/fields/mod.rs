pub static RULES: &[&crate::rules::Rule] = &[];
