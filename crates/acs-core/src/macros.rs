//! Two shorthands that keep a wire type, its JSON form and its schema in one declaration.

/// Declares a JSON object. Members under `optional` are left out when absent, never null.
/// Square brackets hold JSON Schema keywords that the Rust type cannot express.
macro_rules! object {
    ($(
        $(#[$meta:meta])*
        $name:ident $([$($rule:tt)*])? {
            $($(#[$field_meta:meta])* $field:ident: $type:ty $([$($field_rule:tt)*])?,)*
        } $(optional {
            $($(#[$opt_meta:meta])* $opt:ident: $opt_type:ty $([$($opt_rule:tt)*])?,)*
        })?;
    )*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        $(#[cfg_attr(feature = "schema", schemars(extend($($rule)*)))])?
        $(#[$meta])*
        pub struct $name {
            $(
                $(#[$field_meta])*
                $(#[cfg_attr(feature = "schema", schemars(extend($($field_rule)*)))])?
                pub $field: $type,
            )*
            $($(
                $(#[$opt_meta])*
                #[serde(default, skip_serializing_if = "Option::is_none")]
                $(#[cfg_attr(feature = "schema", schemars(extend($($opt_rule)*)))])?
                pub $opt: Option<$opt_type>,
            )*)?
        }

        impl $name {
            /// Takes the required members; the optional ones start absent.
            #[must_use]
            #[allow(clippy::new_without_default, reason = "only some objects have no required member")]
            pub fn new($($field: $type),*) -> Self {
                Self { $($field,)* $($($opt: None,)*)? }
            }
        }
    )*};
}

/// Declares an enum whose variants are fixed words on the wire.
macro_rules! words {
    ($(
        $(#[$meta:meta])*
        $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal),* $(,)? }
    )*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        $(#[$meta])*
        pub enum $name { $($(#[$variant_meta])* #[serde(rename = $word)] $variant),* }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The word on the wire.
            #[must_use]
            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word),* }
            }

            /// The variant that `word` names, if any.
            #[must_use]
            pub fn parse(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|variant| variant.as_str() == word)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    )*};
}
