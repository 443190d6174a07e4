//! Witnesses that take more than a client's record, made with no middlebox and no server.

use zkmbc_lang::Policy;
use zkmbc_r1cs::{Inputs, Scalar};
use zkmbc_statement::private::{Blinded, ListKey};
use zkmbc_statement::{
    Channel, CircuitId, Error, Memory, RecordPublic, ResponsePublic, SideWitness, TrafficKey,
};

/// Follows one connection, and answers its lookups itself.
pub struct Asides<'a> {
    channel: &'a Channel,
    list_key: Option<&'a ListKey>,
    memory: Option<Memory>,
    /// Set on HTTP/2: whether the next record is the first.
    http2: Option<bool>,
}

impl<'a> Asides<'a> {
    pub fn new(
        channel: &'a Channel,
        list_key: Option<&'a ListKey>,
        is_http2: bool,
    ) -> Result<Self, Error> {
        Ok(Self {
            channel,
            list_key,
            memory: Memory::new(channel)?,
            http2: is_http2.then_some(true),
        })
    }

    pub fn of_next(&mut self, content: &[u8]) -> Result<SideWitness, Error> {
        let look_up = |name: Vec<u8>| {
            let (blinded, key) = (Blinded::new(&name), self.list_key.ok_or(Error::Evaluation)?);
            let evaluation = key.evaluate(&blinded.points()).ok_or(Error::Evaluation)?;
            blinded.finish(evaluation, &key.public())
        };
        let lookup = zkmbc_parsers::private_key(self.channel, content, self.http2)
            .map(look_up)
            .transpose()?;
        self.http2 = self.http2.map(|_| false);
        Ok(SideWitness {
            memory: self.memory.as_mut().map(|it| it.advance(content)),
            lookup,
        })
    }
}

/// For a request under `key`, and then the records of its response. What is too long has no witness at all.
pub fn response_witness(
    policy: &Policy,
    key: &TrafficKey,
    records: &[impl AsRef<[u8]>],
    context: Scalar,
    roots: &[Scalar],
) -> Result<(CircuitId, Inputs), Error> {
    let (channel, records) = (
        &policy.channel,
        Vec::from_iter(records.iter().map(AsRef::as_ref)),
    );
    let (request, response) = records.split_first().ok_or(Error::ResponseRecords(0))?;
    let server = TrafficKey::from_traffic_secret(key.cipher(), key.key());
    let revealed = zkmbc_parsers::revealed(channel, request, &response.concat());
    let public = ResponsePublic {
        request: RecordPublic::sealing(key, 0, request)?,
        tickets: Vec::new(),
        records: (0..)
            .zip(response)
            .map(|(sequence, it)| RecordPublic::sealing(&server, sequence, it))
            .collect::<Result<_, _>>()?,
        // Where a field does not parse, it is the circuit that must deny it.
        revealed: revealed.unwrap_or_else(|_| vec!["0".to_owned(); channel.reveals.len()]),
    };
    let id = CircuitId::response(key.cipher(), channel.max_response.unwrap_or_default());
    Ok((id, public.witness(channel, context, roots, [key, &server])?))
}
