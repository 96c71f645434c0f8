//! The accounts that a forge knows.

use super::Kind;

/// Someone other than Pitcrew, by their access to every repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Person {
    Writer,
    Reader,
    Stranger,
    /// Another App on GitHub; on GitLab, a group token's user with a developer's role.
    Bot,
}

#[derive(Clone, Copy, PartialEq)]
pub enum User {
    /// Whose token [`FakeForge::personal_token`](super::FakeForge::personal_token) is.
    TokenOwner,
    App,
    Person(Person),
}

impl User {
    pub const WRITER: Self = Self::Person(Person::Writer);
    pub const ALL: [Self; 6] = [
        Self::TokenOwner,
        Self::App,
        Self::WRITER,
        Self::Person(Person::Reader),
        Self::Person(Person::Stranger),
        Self::Person(Person::Bot),
    ];

    pub fn named(kind: Kind, login: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|user| user.login(kind).eq_ignore_ascii_case(login))
    }

    pub fn is_member(self) -> bool {
        !matches!(self, Self::App | Self::Person(Person::Stranger))
    }

    pub fn id(self) -> u64 {
        match self {
            Self::TokenOwner => 1,
            Self::App => 2,
            Self::Person(person) => 10 + person as u64,
        }
    }

    pub fn login(self, kind: Kind) -> &'static str {
        match self {
            Self::TokenOwner => "developer",
            Self::App => "pitcrew[bot]",
            Self::Person(Person::Writer) => "writer",
            Self::Person(Person::Reader) => "reader",
            Self::Person(Person::Stranger) => "stranger",
            Self::Person(Person::Bot) => {
                kind.pick("tidy[bot]", "group_7_bot_5d41402abc4b2a76b9719d911017c592")
            }
        }
    }

    /// The name and address on the commits that the forge makes for them.
    pub fn author(self, kind: Kind) -> (&'static str, &'static str) {
        (self.login(kind), "noreply@example.com")
    }
}
