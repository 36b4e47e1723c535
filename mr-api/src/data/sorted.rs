//! The values of a secondary sort.

use std::marker::PhantomData;

use crate::{Key, KeyField, Result, Value};

/// What a reduce gets after [`secondary_sort`](crate::Shuffled::secondary_sort): `(order, value)` pairs.
/// Only a [`Reducer`](crate::Reducer) has to name this type.
pub struct Sorted<Order, V: ?Sized>(PhantomData<fn(Order, &V)>);

impl<Order: KeyField, V: Value + ?Sized> Value for Sorted<Order, V> {
    type Item<'a> = (Order, V::Item<'a>);
    type Owned = ();

    const STARTS_IN_KEY: bool = true;

    fn into_owned(_: Self::Item<'_>) {}

    fn encode<'s>((order, value): &'s Self::Item<'_>, scratch: &'s mut Vec<u8>) -> Result<&'s [u8]> {
        scratch.clear();
        order.write(scratch);
        scratch.extend_from_slice(V::encode(value, &mut Vec::new())?);
        Ok(scratch)
    }

    fn decode(bytes: &[u8]) -> Result<Self::Item<'_>> {
        let (order, value) = bytes.split_at(<Order as Key>::leading_length(bytes));
        Self::decode_parts(order, value)
    }

    #[inline]
    fn decode_parts<'a>(rest_of_key: &[u8], value: &'a [u8]) -> Result<Self::Item<'a>> {
        Ok((<Order as Key>::decode(rest_of_key)?, V::decode(value)?))
    }
}
