-- The listings, and the feed of their changes.

-- The feed is trimmed back to its mark after this many bytes or milliseconds, and the mark is moved
-- to its end. So it holds about twice as much at most. A node that falls further behind loads all
-- listings again, which is why more listings get a longer feed.
local FEED_BYTES, FEED_BYTES_PER_LISTING, FEED_TIME = 128 * 1024, 256, 30 * 1000

-- What an entry takes beside its listing.
local FEED_ENTRY_BYTES = 64

-- How many entries a full Redis keeps.
local FEED_ENTRIES_WHEN_FULL = 32

local bytes_fed = 0

-- An empty id tells the nodes that the list of them has changed.
local function append_to_feed(id, listing)
  local number = string.format('0-%d', call('INCR', 'sequence'))
  call('XADD', 'feed', number, 'id', id, 'listing', listing)
  bytes_fed = bytes_fed + #listing + FEED_ENTRY_BYTES
end

local function trim_feed()
  if is_full then call('XTRIM', 'feed', 'MAXLEN', FEED_ENTRIES_WHEN_FULL) end
  local bytes = call('HINCRBY', 'feed_mark', 'bytes', bytes_fed)
  local is_long = bytes > FEED_BYTES and bytes > FEED_BYTES_PER_LISTING * call('HLEN', 'listings')
  local mark = call('HMGET', 'feed_mark', 'sequence', 'time')
  if not is_long and now - (tonumber(mark[2]) or 0) < FEED_TIME then return end
  local sequence = tonumber(call('GET', 'sequence')) or 0
  -- The last entry always stays, as its number tells a node that it has missed some.
  call('XTRIM', 'feed', 'MAXLEN', math.max(sequence - (tonumber(mark[1]) or 0), 1))
  call('HSET', 'feed_mark', 'sequence', sequence, 'time', now, 'bytes', 0)
end

local function set_listing(id, listing)
  if listing == '' then
    if call('HDEL', 'listings', id) == 1 then append_to_feed(id, '') end
  elseif call('HGET', 'listings', id) ~= listing then
    call('HSET', 'listings', id, listing)
    append_to_feed(id, listing)
  end
end

