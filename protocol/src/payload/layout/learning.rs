//! Finds a value's shape, by a serializer that writes nothing.

use std::cell::Cell;
use std::fmt;

use serde::ser::{self, Serialize, Serializer};

use super::{LONGEST_NAME, Shape};

type Name = &'static str;

/// The value does not fit the shape. The cause does not matter, so this is an error with none.
type Misfit = fmt::Error;

/// Extends `shape` to describe `value` too, and says whether that changed it. `None` means that no
/// shape describes both, and leaves `shape` of no use.
pub(super) fn learn<T: Serialize + ?Sized>(shape: &mut Shape<'static>, value: &T) -> Option<bool> {
    let has_grown = Cell::new(false);
    value.serialize(Place { shape, has_grown: &has_grown }).ok()?;
    Some(has_grown.get())
}

/// One place in the value.
struct Place<'a> {
    shape: &'a mut Shape<'static>,
    has_grown: &'a Cell<bool>,
}

impl<'a> Place<'a> {
    /// Starts on a value with parts. A place that has had none takes the shape `empty`.
    fn open(self, empty: impl FnOnce() -> Shape<'static>) -> Parts<'a> {
        let is_new = matches!(self.shape, Shape::Plain);
        if is_new {
            *self.shape = empty();
            self.has_grown.set(true);
        }
        Parts { shape: self.shape, has_grown: self.has_grown, is_new, index: 0 }
    }

    /// The place of a variant's contents.
    fn variant(self, name: Name) -> Result<Self, Misfit> {
        match self.open(|| Shape::Enum(Default::default())) {
            Parts { shape: Shape::Enum(variants), has_grown, .. } if name.len() <= LONGEST_NAME => {
                Ok(Self { shape: variants.entry(name).or_default(), has_grown })
            }
            _ => Err(fmt::Error),
        }
    }
}

/// A value whose parts are being visited.
struct Parts<'a> {
    shape: &'a mut Shape<'static>,
    has_grown: &'a Cell<bool>,
    /// Whether this is the first value with parts at its place.
    is_new: bool,
    index: usize,
}

impl Parts<'_> {
    fn require(self, is_kind: impl FnOnce(&Shape) -> bool) -> Result<Self, Misfit> {
        if is_kind(self.shape) { Ok(self) } else { Err(fmt::Error) }
    }

    /// Visits the next item, or the next key or value of a map.
    fn item<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Misfit> {
        let shape = match self.shape {
            Shape::List(item) => &mut **item,
            Shape::Map(parts) => &mut parts[self.index % 2],
            Shape::Tuple(items) => {
                if self.index == items.len() {
                    items.push(Shape::Plain);
                }
                &mut items[self.index]
            }
            _ => return Err(fmt::Error),
        };
        self.index += 1;
        value.serialize(Place { shape, has_grown: self.has_grown })
    }

    fn field<T: Serialize + ?Sized>(&mut self, name: Name, value: &T) -> Result<(), Misfit> {
        let Shape::Struct(fields) = self.shape else { return Err(fmt::Error) };
        if self.is_new && name.len() <= LONGEST_NAME {
            fields.push((name, Shape::Plain));
        }
        let field = fields.get_mut(self.index).filter(|(known, _)| *known == name);
        let (_, shape) = field.ok_or(fmt::Error)?;
        self.index += 1;
        value.serialize(Place { shape, has_grown: self.has_grown })
    }

    fn finish(self) -> Result<(), Misfit> {
        match self.shape {
            Shape::Struct(fields) if fields.len() != self.index => Err(fmt::Error),
            _ => Ok(()),
        }
    }
}

macro_rules! without_parts {
    ($($method:ident($($type:ty),*);)*) => {$(
        fn $method(self, $(_: $type),*) -> Result<(), Misfit> {
            Ok(())
        }
    )*};
}

impl<'a> Serializer for Place<'a> {
    type Ok = ();
    type Error = Misfit;
    type SerializeSeq = Parts<'a>;
    type SerializeTuple = Parts<'a>;
    type SerializeTupleStruct = Parts<'a>;
    type SerializeTupleVariant = Parts<'a>;
    type SerializeMap = Parts<'a>;
    type SerializeStruct = Parts<'a>;
    type SerializeStructVariant = Parts<'a>;

    without_parts! {
        serialize_bool(bool); serialize_char(char); serialize_f32(f32); serialize_f64(f64);
        serialize_i8(i8); serialize_i16(i16); serialize_i32(i32); serialize_i64(i64);
        serialize_u8(u8); serialize_u16(u16); serialize_u32(u32); serialize_u64(u64);
        serialize_i128(i128); serialize_u128(u128); serialize_str(&str); serialize_bytes(&[u8]);
        serialize_none(); serialize_unit(); serialize_unit_variant(Name, u32, Name);
    }

    /// It is written as an empty array.
    fn serialize_unit_struct(self, _: Name) -> Result<(), Misfit> {
        self.serialize_tuple(0)?.finish()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Misfit> {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: Name,
        value: &T,
    ) -> Result<(), Misfit> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: Name,
        _: u32,
        variant: Name,
        value: &T,
    ) -> Result<(), Misfit> {
        value.serialize(self.variant(variant)?)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Parts<'a>, Misfit> {
        self.open(|| Shape::List(Box::default())).require(|it| matches!(it, Shape::List(_)))
    }

    fn serialize_tuple(self, _: usize) -> Result<Parts<'a>, Misfit> {
        self.open(|| Shape::Tuple(Vec::new())).require(|it| matches!(it, Shape::Tuple(_)))
    }

    fn serialize_tuple_struct(self, _: Name, len: usize) -> Result<Parts<'a>, Misfit> {
        self.serialize_tuple(len)
    }

    fn serialize_tuple_variant(
        self,
        _: Name,
        _: u32,
        variant: Name,
        len: usize,
    ) -> Result<Parts<'a>, Misfit> {
        self.variant(variant)?.serialize_tuple(len)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Parts<'a>, Misfit> {
        self.open(|| Shape::Map(Box::default())).require(|it| matches!(it, Shape::Map(_)))
    }

    fn serialize_struct(self, _: Name, _: usize) -> Result<Parts<'a>, Misfit> {
        self.open(|| Shape::Struct(Vec::new())).require(|it| matches!(it, Shape::Struct(_)))
    }

    fn serialize_struct_variant(
        self,
        name: Name,
        _: u32,
        variant: Name,
        len: usize,
    ) -> Result<Parts<'a>, Misfit> {
        self.variant(variant)?.serialize_struct(name, len)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! with_items {
    ($($kind:ident: $($method:ident),+;)*) => {$(
        impl ser::$kind for Parts<'_> {
            type Ok = ();
            type Error = Misfit;

            $(fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Misfit> {
                self.item(value)
            })+

            fn end(self) -> Result<(), Misfit> {
                self.finish()
            }
        }
    )*};
}

with_items! {
    SerializeSeq: serialize_element;
    SerializeMap: serialize_key, serialize_value;
    SerializeTuple: serialize_element;
    SerializeTupleStruct: serialize_field;
    SerializeTupleVariant: serialize_field;
}

macro_rules! with_fields {
    ($($kind:ident),*) => {$(
        impl ser::$kind for Parts<'_> {
            type Ok = ();
            type Error = Misfit;

            fn serialize_field<T>(&mut self, name: Name, value: &T) -> Result<(), Misfit>
            where
                T: Serialize + ?Sized,
            {
                self.field(name, value)
            }

            fn end(self) -> Result<(), Misfit> {
                self.finish()
            }
        }
    )*};
}

with_fields!(SerializeStruct, SerializeStructVariant);
