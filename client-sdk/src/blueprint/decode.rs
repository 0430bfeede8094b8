//! Reads a component's value as the game's own type, and remembers where that failed.
//!
//! serde_json's deserializer would not do. It reads 1e39 into an `f32` as infinity, ignores a
//! misspelt field, and refuses `1.0` for an integer and `{}` for a unit struct.

use std::fmt;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use super::json::{Json, Member, Node, sorted};

pub(super) fn decode<C: DeserializeOwned>(node: &Node) -> Result<C, Mismatch> {
    C::deserialize(node)
}

/// Why a value does not fit a type, and the byte at which the innermost part at fault starts.
#[derive(Debug)]
pub(super) struct Mismatch {
    pub cause: String,
    pub offset: Option<usize>,
}

impl Mismatch {
    fn within(self, offset: usize) -> Self {
        Self { offset: self.offset.or(Some(offset)), ..self }
    }
}

impl de::Error for Mismatch {
    fn custom<M: fmt::Display>(cause: M) -> Self {
        Self { cause: cause.to_string(), offset: None }
    }

    fn invalid_type(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        // In JSON's words, which the file's author knows, and not serde's.
        let found = match found {
            de::Unexpected::Unit => de::Unexpected::Other("null"),
            de::Unexpected::Seq => de::Unexpected::Other("an array"),
            de::Unexpected::Map => de::Unexpected::Other("an object"),
            other => other,
        };
        Self::custom(format_args!("found {found}, expected {expected}"))
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Mismatch {}

type Decoded<V> = Result<V, Mismatch>;

fn entries(
    members: &[Member],
) -> MapDeserializer<'_, impl Iterator<Item = (Key<'_>, &Node)>, Mismatch> {
    MapDeserializer::new(sorted(members).into_iter().map(|member| (Key(member), &member.value)))
}

impl<'a> Deserializer<'a> for &'a Node {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Decoded<V::Value> {
        match &self.json {
            Json::Null => visitor.visit_unit(),
            Json::Bool(flag) => visitor.visit_bool(*flag),
            Json::Whole(whole @ 0..) => visitor.visit_u64(*whole as u64),
            Json::Whole(whole) => visitor.visit_i64(*whole as i64),
            Json::Float(float) => visitor.visit_f64(*float),
            Json::String(text) => visitor.visit_borrowed_str(text),
            Json::Array(items) => SeqDeserializer::new(items.iter()).deserialize_any(visitor),
            Json::Object(members) => entries(members).deserialize_any(visitor),
        }
        .map_err(|mismatch| mismatch.within(self.offset))
    }

    fn deserialize_f32<V: Visitor<'a>>(self, visitor: V) -> Decoded<V::Value> {
        match self.json {
            // serde would hand the game an infinity.
            Json::Float(float) if (float as f32).is_infinite() => {
                Err(Mismatch::custom(format_args!("{float:e} is too large for f32"))
                    .within(self.offset))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Decoded<V::Value> {
        match self.json {
            Json::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_unit<V: Visitor<'a>>(self, visitor: V) -> Decoded<V::Value> {
        match &self.json {
            // `{}` is how people write a component that has no fields.
            Json::Object(members) if members.is_empty() => visitor.visit_unit(),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_unit_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Decoded<V::Value> {
        self.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Decoded<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'a>>(
        self,
        _: &str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Decoded<V::Value> {
        // serde would drop a misspelt field, and quietly use the default of the one that was meant.
        if let Json::Object(members) = &self.json
            && let Some(stray) = members.iter().find(|member| !fields.contains(&&*member.key))
        {
            return Err(Mismatch::unknown_field(&stray.key, fields).within(stray.offset));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Decoded<V::Value> {
        match &self.json {
            Json::String(variant) => visitor.visit_enum(variant.as_str().into_deserializer()),
            Json::Object(members) if members.len() == 1 => visitor.visit_enum(Variant(&members[0])),
            _ => Err(Mismatch::custom("expected \"variant\" or { \"variant\": value }")),
        }
        .map_err(|mismatch| mismatch.within(self.offset))
    }

    forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f64 char str string bytes byte_buf
        seq tuple tuple_struct map identifier ignored_any
    }
}

impl<'a> IntoDeserializer<'a, Mismatch> for &'a Node {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// An enum's variant, written `{ "variant": value }`.
struct Variant<'a>(&'a Member);

impl<'a> de::EnumAccess<'a> for Variant<'a> {
    type Error = Mismatch;
    type Variant = Self;

    fn variant_seed<S: de::DeserializeSeed<'a>>(self, seed: S) -> Decoded<(S::Value, Self)> {
        Ok((seed.deserialize(Key(self.0))?, self))
    }
}

impl<'a> de::VariantAccess<'a> for Variant<'a> {
    type Error = Mismatch;

    fn unit_variant(self) -> Decoded<()> {
        decode(&self.0.value)
    }

    fn newtype_variant_seed<S: de::DeserializeSeed<'a>>(self, seed: S) -> Decoded<S::Value> {
        seed.deserialize(&self.0.value)
    }

    fn tuple_variant<V: Visitor<'a>>(self, _: usize, visitor: V) -> Decoded<V::Value> {
        self.0.value.deserialize_any(visitor)
    }

    fn struct_variant<V: Visitor<'a>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Decoded<V::Value> {
        self.0.value.deserialize_struct("", fields, visitor)
    }
}

/// An object's key. JSON quotes it even when the game's map is keyed by numbers.
struct Key<'a>(&'a Member);

macro_rules! parse_key {
    ($($method:ident $visit:ident),+) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Decoded<V::Value> {
            match self.0.key.parse() {
                Ok(parsed) => visitor.$visit(parsed),
                Err(_) => self.deserialize_any(visitor),
            }
        }
    )+};
}

impl<'a> Deserializer<'a> for Key<'a> {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Decoded<V::Value> {
        visitor.visit_borrowed_str::<Mismatch>(&self.0.key).map_err(|m| m.within(self.0.offset))
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Decoded<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'a>>(
        self,
        _: &str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Decoded<V::Value> {
        let variant = self.0.key.as_str().into_deserializer();
        visitor.visit_enum(variant).map_err(|mismatch: Mismatch| mismatch.within(self.0.offset))
    }

    parse_key! {
        deserialize_i8 visit_i8, deserialize_i16 visit_i16, deserialize_i32 visit_i32,
        deserialize_i64 visit_i64, deserialize_u8 visit_u8, deserialize_u16 visit_u16,
        deserialize_u32 visit_u32, deserialize_u64 visit_u64, deserialize_bool visit_bool
    }

    forward_to_deserialize_any! {
        <V: Visitor<'a>>
        i128 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        seq tuple tuple_struct map struct identifier ignored_any
    }
}

impl<'a> IntoDeserializer<'a, Mismatch> for Key<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
