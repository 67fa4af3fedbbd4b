//! What a block does for the hub while the whole job stands at a gate: it checks changes, makes
//! them, and reads fields. Its first rank hears each order and answers it, and all ranks take part.

use std::rc::Rc;

use prost::Message;
use prost::bytes::{Bytes, BytesMut};
use seamline_blocks::{Grid, Intent, Rank};
use seamline_case::{Link, LinkId, Param, Timing};
use seamline_proto::job::{Done, Order, news, notice, order};
use seamline_proto::{CHUNK_BYTES, v1};
use serde_bytes::ByteBuf;

use super::agent::Agent;
use super::numbering::Numbering;
use super::request::{Refusal, Request};
use super::selection::Selection;
use super::window;
use crate::error::{Error, Result};
use crate::net::Scope;
use crate::params::Usage;
use crate::session::Session;

#[derive(Default)]
pub(super) struct Orders {
    /// How many have been carried out.
    pub done: u32,
    numberings: Vec<(Grid, Rc<Numbering>)>,
}

/// Why an order ends early.
enum Halt {
    /// On every rank, before anything was changed.
    Refused(Refusal),
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

fn misspoken() -> Error {
    Error::new("the hub sent an order that this version of Seamline does not know")
}

/// The parameters of a command, by their names within the block.
fn params<'c>(session: &Session, command: &'c v1::Command) -> Result<Vec<(&'c str, Param)>> {
    let param = |(name, value): (&'c String, &v1::Value)| {
        Some((own_name(session, name)?, value.to_param()?))
    };
    command.params.iter().map(param).collect::<Option<_>>().ok_or_else(misspoken)
}

fn own_name<'n>(session: &Session, name: &'n str) -> Option<&'n str> {
    name.strip_prefix(session.net.name())?.strip_prefix('.')
}

impl Orders {
    /// Carries out the next order. Only the block's first rank gives its agent.
    pub fn carry_out(
        &mut self,
        session: &Session,
        mut first: Option<&mut Agent>,
        boundary: u64,
    ) -> Result<()> {
        let net = &session.net;
        self.done = self.done.wrapping_add(1);
        let heard = first.as_mut().map(|agent| match agent.hear(net)? {
            notice::Kind::Order(order) => Ok(ByteBuf::from(order.encode_to_vec())),
            _ => Err(misspoken()),
        });
        let order: ByteBuf = net.broadcast(Scope::Block, Rank(0), heard.transpose()?.as_ref())?;
        let outcome = match Order::decode(&order[..])
            .ok()
            .and_then(|order| order.kind)
            .ok_or_else(misspoken)?
        {
            order::Kind::Check(command) => self.check(session, &command, boundary),
            order::Kind::Apply(command) => {
                self.apply(session, &command, first.as_deref_mut()).map(|()| Vec::new())
            }
            order::Kind::Window(length) => Ok(window::change(session, length)?),
            order::Kind::Read(asked) => {
                self.read(session, asked, first.as_deref()).map(|()| Vec::new())
            }
        };
        let done = match outcome {
            Ok(warnings) => Done { refusal: String::new(), warnings },
            Err(Halt::Refused(refusal)) => Done { refusal, warnings: Vec::new() },
            Err(Halt::Failed(error)) => return Err(error),
        };
        // The hub opens the gate on this answer, so every rank must be past the order by then.
        net.agree(Scope::Block, Ok(()))?;
        first.map_or(Ok(()), |agent| agent.tell(net, news::Kind::Done(done)))
    }

    /// Refuses what could not be applied, and gives warnings for the rest.
    fn check(
        &mut self,
        session: &Session,
        command: &v1::Command,
        boundary: u64,
    ) -> Result<Vec<String>, Halt> {
        let (net, mut warnings) = (&session.net, Vec::new());
        let params = params(session, command)?;
        let mine: Vec<_> =
            params.iter().map(|(name, value)| session.params.borrow().usage(name, value)).collect();
        let ranks = net.gather(Scope::Block, &mine)?;
        for (n, (name, value)) in params.iter().enumerate() {
            let usage =
                ranks.iter().map(|usages| usages[n].clone()).fold(Usage::default(), Usage::merge);
            let (block, given) = (net.name(), &net.case.blocks[net.block.0].params[*name]);
            usage
                .allows(given, value)
                .map_err(|why| Halt::Refused(format!("{block}.{name} {why}")))?;
            if !usage.is_followed && (boundary > 0 || usage.is_read) {
                warnings.push(format!(
                    "{block} has not read its parameter {name} since its time loop began, and sees the change only if it reads it again"
                ));
            }
        }
        for write in &command.writes {
            let field = self.target(session, write)?.field;
            let is_overwritten = |link: &Link| {
                let (is_fresh, replaces) =
                    (link.timing == Timing::Fresh, !link.transfer.accumulates());
                is_fresh
                    && replaces
                    && link.to.block == net.block
                    && link.to.field == field.header().name
            };
            warnings.extend(net.case.links.iter().position(is_overwritten).map(|id| {
                format!("{} is fresh, and so writes its part of the field again before the solver sees it", net.case.link_name(LinkId(id)))
            }));
        }
        Ok(warnings)
    }

    fn apply(
        &mut self,
        session: &Session,
        command: &v1::Command,
        mut first: Option<&mut Agent>,
    ) -> Result<(), Halt> {
        let (net, mut heard) = (&session.net, BytesMut::new());
        for (name, value) in params(session, command)? {
            session.params.borrow_mut().set(name, value);
        }
        for write in &command.writes {
            let selection = self.target(session, write)?;
            selection.write(net, write.shape.is_empty(), |len| {
                let Some(agent) = &mut first else { return Ok(None) };
                while heard.len() < len {
                    let notice::Kind::Data(data) = agent.hear(net)? else {
                        return Err(misspoken());
                    };
                    heard.extend_from_slice(&data);
                }
                Ok(Some(ByteBuf::from(&heard.split_to(len)[..])))
            })?;
            selection.field.storage().set_time_stamp(session.clock.get().time());
        }
        Ok(())
    }

    fn read(
        &mut self,
        session: &Session,
        asked: v1::Selection,
        first: Option<&Agent>,
    ) -> Result<(), Halt> {
        let net = &session.net;
        let selection = self.select(session, &asked, Intent::Read)?;
        let send = |chunk| first.map_or(Ok(()), |agent| agent.tell(net, news::Kind::Chunk(chunk)));
        let data_type = v1::DataType::from(selection.data_type()).into();
        let header = v1::Array { selection: Some(asked), data_type, shape: selection.shape() };
        send(v1::Chunk { header: Some(header), ..Default::default() })?;
        Ok(selection.read(net, |slab| {
            let slab = Bytes::from(slab);
            slab.chunks(CHUNK_BYTES).try_for_each(|data| {
                send(v1::Chunk { data: slab.slice_ref(data), ..Default::default() })
            })
        })?)
    }

    /// The items that a write is for, if its values fit them.
    fn target(&mut self, session: &Session, write: &v1::Array) -> Result<Selection, Halt> {
        let asked = write.selection.as_ref().ok_or_else(misspoken)?;
        let selection = self.select(session, asked, Intent::Write)?;
        let (name, shape) = (&asked.field, selection.shape());
        match write.shape.is_empty() || write.shape == shape {
            true => Ok(selection),
            false => Err(Halt::Refused(format!(
                "{name} has the shape {shape:?} there, but the values have the shape {:?}",
                write.shape
            ))),
        }
    }

    fn select(
        &mut self,
        session: &Session,
        asked: &v1::Selection,
        intent: Intent,
    ) -> Result<Selection, Halt> {
        let net = &session.net;
        let refuse = |why| Halt::Refused(format!("{} {why}", asked.field));
        let field = own_name(session, &asked.field)
            .and_then(|name| session.registry.borrow().fields.get(name).cloned());
        let field = field.ok_or_else(misspoken)?;
        let request = Request::new(&field, asked).map_err(refuse)?;
        let mut holders = [i64::from(!field.is_free_for(intent))];
        net.add_up(Scope::Block, &mut holders)?;
        if holders != [0] {
            return Err(refuse(
                "is held by a `read()` or `write()` that the solver keeps between its steps".into(),
            ));
        }
        let Some(points) = field.grid().points() else {
            return request.on_grid(&field, intent).map_err(refuse);
        };
        if !self.numberings.iter().any(|(grid, _)| grid.is(field.grid())) {
            self.numberings.push((field.grid().clone(), Rc::new(Numbering::new(net, points)?)));
        }
        let (_, numbering) =
            self.numberings.iter().find(|(grid, _)| grid.is(field.grid())).expect("it was added");
        let [[lower, ..], [upper, ..]] = request.bounds;
        let places = numbering.places(
            net,
            points,
            [lower.unwrap_or(i64::MIN), upper.unwrap_or(i64::MAX)],
        )?;
        request.on_points(&field, intent, numbering.clone(), places).map_err(refuse)
    }
}
