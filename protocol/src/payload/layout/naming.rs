//! Puts a layout's names back into a state.

use super::Shape;
use crate::Error;
use crate::codec::{Reader, Token, write};

/// The same MessagePack, with each struct as a map by field name.
pub(super) fn with_names(state: &[u8], shape: &Shape) -> Result<Vec<u8>, Error> {
    let out = Vec::with_capacity(4 * state.len());
    let mut copier = Copier { state, reader: Reader::new(state, 0), out };
    copier.copy(shape)?;
    Ok(copier.out)
}

struct Copier<'a> {
    state: &'a [u8],
    reader: Reader<'a>,
    out: Vec<u8>,
}

impl<'a> Copier<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.state[self.state.len() - self.reader.remaining()..]
    }

    /// Copies one value.
    fn copy(&mut self, shape: &Shape) -> Result<(), Error> {
        let start = self.rest();
        match (shape, self.reader.token()?) {
            (Shape::Struct(fields), Token::Array(len)) => {
                if len != fields.len() {
                    let named = fields.len();
                    let why = format!("a struct has {len} fields, and its layout names {named}");
                    return Err(Error::invalid(why));
                }
                write::map(&mut self.out, len);
                for (name, field) in fields {
                    write::text(&mut self.out, name);
                    self.copy(field)?;
                }
            }
            (Shape::List(item), Token::Array(len)) => {
                write::array(&mut self.out, len);
                for _ in 0..len {
                    self.copy(item)?;
                }
            }
            (Shape::Tuple(items), Token::Array(len)) => {
                write::array(&mut self.out, len);
                for index in 0..len {
                    self.copy(items.get(index).unwrap_or(&Shape::Plain))?;
                }
            }
            (Shape::Map(parts), Token::Map(len)) => {
                write::map(&mut self.out, len);
                for index in 0..2 * len {
                    self.copy(&parts[index % 2])?;
                }
            }
            (Shape::Enum(variants), Token::Map(1)) => {
                let variant = self.reader.text()?;
                write::map(&mut self.out, 1);
                write::text(&mut self.out, variant);
                self.copy(variants.get(variant).unwrap_or(&Shape::Plain))?;
            }
            _ => {
                self.reader = Reader::new(start, 0);
                self.reader.skip(1)?;
                self.out.extend_from_slice(&start[..start.len() - self.reader.remaining()]);
            }
        }
        Ok(())
    }
}
