//! Awaiting events, and transfers that own their host memory.

use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker, ready};

use super::callback::WAKERS;
use super::{CALLBACKS, Event, EventStatus};
use crate::memory::Staging;
use crate::sys::{debug_with, lock};
use crate::{Error, Result};

/// The future for an [`Event`]. Like [`Event::wait`], it gives the virtual device's findings.
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct EventFuture {
    event: Event,
    /// Shared with the callback, from the first poll on.
    waiting: Option<Arc<Mutex<WakeState>>>,
}

#[derive(Debug)]
enum WakeState {
    Pending(Waker),
    Done,
}

impl IntoFuture for Event {
    type Output = Result<()>;
    type IntoFuture = EventFuture;

    fn into_future(self) -> EventFuture {
        EventFuture { event: self, waiting: None }
    }
}

impl Future for EventFuture {
    type Output = Result<()>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        let waker = context.waker().clone();
        let Some(waiting) = &self.waiting else {
            let waiting = self.waiting.insert(Arc::new(Mutex::new(WakeState::Pending(waker)))).clone();
            self.event.add_listener(&WAKERS, move |_| {
                let before = std::mem::replace(&mut *lock(&waiting), WakeState::Done);
                if let WakeState::Pending(waker) = before {
                    waker.wake();
                }
            })?;
            return Poll::Pending;
        };
        if let WakeState::Pending(known) = &mut *lock(waiting) {
            *known = waker;
            return Poll::Pending;
        }
        Poll::Ready(self.event.wait())
    }
}

/// A read or a write that is under way. It owns the host's memory, and gives it back when it is waited for or
/// `.await`ed.
///
/// Dropping it does not wait: the memory is freed when the device is done with it.
#[must_use = "the host's memory only comes back by waiting"]
pub struct Transfer<H: Send + 'static> {
    event: Event,
    /// `None` once it has been given back.
    host: Option<H>,
    staging: Option<Staging<H>>,
}

impl<H: Send + 'static> Transfer<H> {
    pub(crate) fn new(event: Event, host: H, staging: Option<Staging<H>>) -> Result<Self> {
        let transfer = Self { event, host: Some(host), staging };
        transfer.event.flush().map(|()| transfer)
    }

    /// The event of the transfer's command.
    pub fn event(&self) -> Event {
        self.event.clone()
    }

    /// Waits for the transfer, and gives the host's memory back.
    pub fn wait(mut self) -> Result<H> {
        self.event.wait()?;
        self.take_host_memory()
    }

    /// The event must be complete.
    fn take_host_memory(&mut self) -> Result<H> {
        let mut host = self
            .host
            .take()
            .ok_or_else(|| Error::invalid("await this transfer", "it has been awaited already"))?;
        if let Some(staging) = self.staging.take() {
            // SAFETY: the event is complete, and the two came together.
            unsafe { staging.finish(&mut host, &self.event.context().spare_blocks) };
        }
        Ok(host)
    }
}

/// The future for a [`Transfer`].
#[derive(Debug)]
#[must_use = "futures do nothing unless they are awaited"]
pub struct TransferFuture<H: Send + 'static> {
    transfer: Transfer<H>,
    done: EventFuture,
}

/// The device uses the elements, which do not move with their owner.
impl<H: Send + 'static> Unpin for TransferFuture<H> {}

impl<H: Send + 'static> IntoFuture for Transfer<H> {
    type Output = Result<H>;
    type IntoFuture = TransferFuture<H>;

    fn into_future(self) -> TransferFuture<H> {
        TransferFuture { done: self.event().into_future(), transfer: self }
    }
}

impl<H: Send + 'static> Future for TransferFuture<H> {
    type Output = Result<H>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<H>> {
        ready!(Pin::new(&mut self.done).poll(context))?;
        Poll::Ready(self.transfer.take_host_memory())
    }
}

impl<H: Send + 'static> Drop for Transfer<H> {
    fn drop(&mut self) {
        let Some(host) = self.host.take() else { return };
        if !matches!(self.event.progress(), Ok(EventStatus::Complete)) {
            // If no callback can be set, the memory leaks: the device may still be using it.
            let host = ManuallyDrop::new((host, self.staging.take()));
            self.event
                .context()
                .defer(self.event.add_listener(&CALLBACKS, move |_| drop(ManuallyDrop::into_inner(host))));
        }
    }
}

debug_with!([H: Send + 'static] Transfer<H>, "Transfer", |this| { event: this.event });
