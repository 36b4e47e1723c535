//! `#[derive(Key)]`. Use it through `mr-api`, which documents it.

#![warn(missing_docs)]

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, Fields, Ident, parse_macro_input, parse_quote};

/// Makes a struct or an enum a key that sorts as `#[derive(Ord)]` would have it.
#[proc_macro_derive(Key)]
pub fn derive_key(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let mut input = parse_macro_input!(input as DeriveInput);
    let Methods { write, read, skip } = match &input.data {
        Data::Struct(data) => {
            let (pattern, Methods { write, read, skip }) = for_fields(&quote!(Self), &data.fields);
            Methods { write: quote!(let #pattern = self; #write), read, skip }
        }
        Data::Enum(data) if !data.variants.is_empty() => for_enum(&input, data),
        _ => {
            let message = "only a struct, or an enum with variants, can be a key";
            return syn::Error::new_spanned(&input.ident, message).into_compile_error().into();
        }
    };
    input.generics.type_params_mut().for_each(|kind| kind.bounds.push(parse_quote!(::mr_api::KeyField)));
    let (name, (generics, arguments, bounds)) = (&input.ident, input.generics.split_for_impl());
    quote! {
        #[automatically_derived]
        #[allow(unused_variables)]
        impl #generics ::mr_api::KeyField for #name #arguments #bounds {
            #[inline]
            fn write(&self, bytes: &mut ::std::vec::Vec<u8>) { #write }

            #[inline]
            fn read(reader: &mut ::mr_api::KeyReader<'_, '_>) -> ::core::option::Option<Self> { #read }

            #[inline]
            fn skip(reader: &mut ::mr_api::KeyReader<'_, '_>) -> ::core::option::Option<()> { #skip }
        }
    }
    .into()
}

/// The bodies of `KeyField`'s methods.
struct Methods {
    write: TokenStream,
    read: TokenStream,
    skip: TokenStream,
}

/// For a struct or one variant. Also returns the pattern that binds what `write` uses.
fn for_fields(path: &TokenStream, fields: &Fields) -> (TokenStream, Methods) {
    let members: Vec<_> = fields.members().collect();
    let names: Vec<_> = (0..fields.len()).map(|index| format_ident!("field_{index}")).collect();
    // With the field's own span, so that a type which is no key is reported where it stands.
    let as_key = |kind: &syn::Type| quote_spanned!(kind.span()=> <#kind as ::mr_api::KeyField>);
    let kinds: Vec<_> = fields.iter().map(|field| as_key(&field.ty)).collect();
    let methods = Methods {
        write: quote!(#(#kinds::write(#names, bytes);)*),
        read: quote!(::core::option::Option::Some(#path { #(#members: #kinds::read(reader)?),* })),
        skip: quote!(#(#kinds::skip(reader)?;)* ::core::option::Option::Some(())),
    };
    (quote!(#path { #(#members: #names),* }), methods)
}

/// A variant is written as its rank among the discriminants, by which `Ord` goes, and then its fields.
fn for_enum(input: &DeriveInput, data: &DataEnum) -> Methods {
    let (count, integer) = (data.variants.len(), discriminant_type(input));
    let rank_type = if count <= 256 { quote!(u8) } else { quote!(u32) };
    let ranks: Vec<_> = (0..count).map(|index| format_ident!("RANK_{index}")).collect();
    let (mut discriminants, mut writes, mut reads, mut skips) = (vec![], vec![], vec![], vec![]);
    let (mut base, mut steps) = (quote!(0), 0usize);
    for (variant, rank) in data.variants.iter().zip(&ranks) {
        if let Some((_, value)) = &variant.discriminant {
            (base, steps) = (quote!(#value), 0);
        }
        discriminants.push(quote!(<#integer>::wrapping_add(#base, #steps as #integer)));
        steps += 1;
        let name = &variant.ident;
        let (pattern, Methods { write, read, skip }) = for_fields(&quote!(Self::#name), &variant.fields);
        writes.push(quote!(#pattern => { ::mr_api::KeyField::write(&#rank, bytes); #write }));
        reads.push(quote!(#rank => { #read }));
        skips.push(quote!(#rank => { #skip }));
    }
    let indexes = 0..count;
    let constants = quote! {
        const fn rank_of(variant: usize) -> #rank_type {
            let all: [#integer; #count] = [#(#discriminants),*];
            let (mut below, mut other) = (0, 0);
            while other < #count {
                below += (all[other] < all[variant]) as #rank_type;
                other += 1;
            }
            below
        }
        #(const #ranks: #rank_type = rank_of(#indexes);)*
    };
    let by_rank = |arms: Vec<TokenStream>| {
        quote! {
            #constants
            #[allow(unreachable_patterns)]
            match <#rank_type as ::mr_api::KeyField>::read(reader)? {
                #(#arms)*
                _ => ::core::option::Option::None,
            }
        }
    };
    Methods {
        write: quote!(#constants match self { #(#writes)* }),
        read: by_rank(reads),
        skip: by_rank(skips),
    }
}

/// The integer that `#[repr]` names, if it names one.
fn discriminant_type(input: &DeriveInput) -> Ident {
    let hints = input.attrs.iter().filter(|attribute| attribute.path().is_ident("repr"));
    let words = hints.filter_map(|hint| hint.meta.require_list().ok()).flat_map(|list| list.tokens.clone());
    let integer = words.map(|word| word.to_string()).find(|word| word.starts_with(['u', 'i']));
    format_ident!("{}", integer.as_deref().unwrap_or("isize"))
}
