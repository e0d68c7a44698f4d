//! Strings that many syntax nodes share.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{Mutex, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashSet};

static TABLE: Mutex<FxHashSet<InternedStr>> = Mutex::new(FxHashSet::with_hasher(FxBuildHasher));

/// A string in one word. It is never freed, so it suits only small sets: file names, modes, register names.
#[derive(Clone, Copy, Eq)]
pub struct InternedStr(&'static String);

impl InternedStr {
    pub fn as_str(&self) -> &'static str {
        self.0
    }
}

impl From<&str> for InternedStr {
    fn from(text: &str) -> InternedStr {
        let mut table = TABLE.lock().unwrap_or_else(PoisonError::into_inner);
        table.get(text).copied().unwrap_or_else(|| {
            let interned = InternedStr(Box::leak(Box::new(text.to_owned())));
            table.insert(interned);
            interned
        })
    }
}

impl Deref for InternedStr {
    type Target = str;

    fn deref(&self) -> &str {
        self.0
    }
}

impl Borrow<str> for InternedStr {
    fn borrow(&self) -> &str {
        self.0
    }
}

impl PartialEq for InternedStr {
    fn eq(&self, other: &InternedStr) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Ord for InternedStr {
    fn cmp(&self, other: &InternedStr) -> Ordering {
        if self == other { Ordering::Equal } else { self.0.cmp(other.0) }
    }
}

impl PartialOrd for InternedStr {
    fn partial_cmp(&self, other: &InternedStr) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq<str> for InternedStr {
    fn eq(&self, other: &str) -> bool {
        self.0 == other
    }
}

impl PartialEq<&str> for InternedStr {
    fn eq(&self, other: &&str) -> bool {
        self.0 == other
    }
}

/// Hashes the text, because the address differs from run to run.
impl Hash for InternedStr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl fmt::Display for InternedStr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for InternedStr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equality_and_order_follow_the_text() {
        let [later, earlier, copy] = ["b.c", "a.c", &String::from("b.c")].map(InternedStr::from);
        assert_eq!(later, copy);
        assert_ne!(later, earlier);
        assert!(earlier < later && earlier == "a.c");
    }
}
