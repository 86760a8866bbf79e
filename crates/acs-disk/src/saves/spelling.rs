//! How a manifest spells what JSON has no type for. Each module serves as `#[serde(with = …)]`.

/// A path, as text if it is Unicode and otherwise as a list of bytes.
pub(super) mod path {
    use std::fmt;
    use std::path::{Path, PathBuf};

    use gix::bstr::ByteVec;
    use serde::de::value::SeqAccessDeserializer;
    use serde::de::{Error, SeqAccess, Visitor};
    use serde::{Deserialize, Deserializer, Serializer};

    pub(crate) fn serialize<S: Serializer>(path: &Path, writer: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) => writer.serialize_str(text),
            None => writer.serialize_bytes(path.as_os_str().as_encoded_bytes()),
        }
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(reader: D) -> Result<PathBuf, D::Error> {
        reader.deserialize_any(TextOrBytes)
    }

    struct TextOrBytes;

    impl<'de> Visitor<'de> for TextOrBytes {
        type Value = PathBuf;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a path")
        }

        fn visit_str<E: Error>(self, text: &str) -> Result<PathBuf, E> {
            Ok(text.into())
        }

        fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<PathBuf, A::Error> {
            let bytes = Vec::<u8>::deserialize(SeqAccessDeserializer::new(list))?;
            bytes.into_path_buf().map_err(Error::custom)
        }
    }
}

/// A Git object's id, in hex.
pub(super) mod id {
    use gix::ObjectId;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(crate) fn serialize<S: Serializer>(id: &ObjectId, writer: S) -> Result<S::Ok, S::Error> {
        writer.collect_str(id)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(reader: D) -> Result<ObjectId, D::Error> {
        String::deserialize(reader)?.parse().map_err(Error::custom)
    }
}

/// Any number of ids, in a `Vec` or an `Option`, as a list.
pub(super) mod ids {
    use gix::ObjectId;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub(crate) fn serialize<'a, S: Serializer>(
        ids: impl IntoIterator<Item = &'a ObjectId>,
        writer: S,
    ) -> Result<S::Ok, S::Error> {
        writer.collect_seq(ids.into_iter().map(ObjectId::to_string))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(reader: D) -> Result<Vec<ObjectId>, D::Error> {
        Vec::<String>::deserialize(reader)?.iter().map(|hex| hex.parse().map_err(Error::custom)).collect()
    }

    pub(crate) fn first<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<ObjectId>, D::Error> {
        Ok(deserialize(reader)?.first().copied())
    }
}
