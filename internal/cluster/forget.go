package cluster

// Forget empties the caches about groups and topics, which are then filled again as needed. They never drop a
// group or topic that was deleted, so a command that runs for days must call this now and then, between its requests.
func (c *Client) Forget() {
	c.mu.Lock()
	clear(c.coordinators)
	clear(c.topics)
	c.mu.Unlock()

	c.tier.mu.Lock()
	clear(c.tier.localStart)
	clear(c.tier.foundLocal)
	c.tier.mu.Unlock()
}
