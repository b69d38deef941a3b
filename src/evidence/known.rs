use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A value that was reported, or `Unknown`. It displays as that word and is `null` in JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Known<T> {
    #[default]
    Unknown,
    Is(T),
}

impl<T> Known<T> {
    pub fn get(self) -> Option<T> {
        match self {
            Self::Unknown => None,
            Self::Is(value) => Some(value),
        }
    }

    pub fn as_ref(&self) -> Known<&T> {
        match self {
            Self::Unknown => Known::Unknown,
            Self::Is(value) => Known::Is(value),
        }
    }

    pub fn map<U>(self, f: impl FnOnce(T) -> U) -> Known<U> {
        self.get().map(f).into()
    }

    /// This value, or `other` when this one is Unknown.
    pub fn or(self, other: Self) -> Self {
        self.get().or(other.get()).into()
    }
}

impl<T> From<Option<T>> for Known<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Unknown, Self::Is)
    }
}

impl<T: fmt::Display> fmt::Display for Known<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown => f.pad("Unknown"),
            Self::Is(value) => value.fmt(f),
        }
    }
}

impl<T: Serialize> Serialize for Known<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_ref().get().serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Known<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Option::deserialize(deserializer).map(Self::from)
    }
}
