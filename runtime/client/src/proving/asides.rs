//! Content rules and private lists: what a connection remembers, and what it must ask.

use zkmbc_statement::private::Blinded;
use zkmbc_statement::{Memory, SideWitness};
use zkmbc_wire::Frame;

use super::{PolicySlot, Terms};
use crate::{Error, Link, blocking};

/// For each record of a request, and for each duty in order.
#[derive(Default)]
pub(crate) struct Asides(Vec<Vec<SideWitness>>);

impl Asides {
    pub fn of(&self, record: usize, duty: usize) -> SideWitness {
        self.0
            .get(record)
            .map(|it| it[duty].clone())
            .unwrap_or_default()
    }
}

/// One for each duty.
pub(crate) struct Memories(Vec<Option<Memory>>);

impl Memories {
    pub fn new(terms: &Terms) -> Result<Self, Error> {
        terms
            .duties()
            .map(|it| Memory::new(it.channel()).map_err(Error::proving))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// Prepares a request whose first record will have number `sequence`. After
    /// [`Error::Denied`] the connection can go on, as if there had been no such request.
    ///
    /// Finished must not be partly sent.
    pub async fn prepare(
        &mut self,
        terms: &Terms,
        link: &mut Link,
        sequence: u64,
        request: &[u8],
    ) -> Result<Asides, Error> {
        if !terms.has_asides() {
            return Ok(Asides::default());
        }
        let (mut memories, mut all) = (self.0.clone(), Vec::new());
        for (sequence, content) in (sequence..).zip(request.chunks(terms.record_len())) {
            let mut asides = Vec::new();
            for (duty, memory) in terms.duties().zip(&mut memories) {
                asides.push(
                    match duty.channel().has_asides() && duty.applies_to(sequence) {
                        true => {
                            checked(
                                duty,
                                link,
                                content,
                                memory.as_mut().map(|it| it.advance(content)),
                            )
                            .await?
                        }
                        false => SideWitness::default(),
                    },
                );
            }
            all.push(asides);
        }
        self.0 = memories;
        Ok(Asides(all))
    }
}

async fn checked(
    duty: PolicySlot,
    link: &mut Link,
    content: &[u8],
    memory: Option<[Memory; 2]>,
) -> Result<SideWitness, Error> {
    let mut answered = None;
    if let Some(name) = zkmbc_parsers::private_key(duty.channel(), content, None) {
        let blinded = Blinded::new(&name);
        link.send(
            &Frame::Evaluate {
                slot: duty.slot,
                points: blinded.points(),
            }
            .encode(duty.hop),
        )
        .await?;
        let Frame::Evaluated(evaluation) = link.reply().await? else {
            return Err(Error::Tunnel("it gave no evaluation".into()));
        };
        answered = duty
            .bundle
            .manifest()
            .list_key
            .map(|key| (blinded, evaluation, key));
    }
    let content = content.to_vec();
    blocking(move || {
        let lookup = answered.map(|(blinded, evaluation, key)| blinded.finish(evaluation, &key.0));
        let aside = SideWitness {
            memory,
            lookup: lookup.transpose().map_err(Error::proving)?,
        };
        duty.bundle
            .check_content_with(&content, &aside)
            .map_err(|it| duty.error(it))?;
        Ok(aside)
    })
    .await
}
