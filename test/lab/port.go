package lab

import (
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
)

// FreeAddress reserves a TCP port on 127.0.0.1 until the lab closes. String gives host:port.
//
// The port lies below the ephemeral range, so no outgoing connection takes it while its server starts
// or restarts. Holding the UDP port of the same number keeps other labs off it.
func (l *Lab) FreeAddress() (netip.AddrPort, error) {
	const first, count = 15000, 15000
	for range 1000 {
		address := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), uint16(first+rand.IntN(count)))
		reservation, err := net.ListenPacket("udp", address.String())
		if err != nil {
			continue
		}
		probe, err := net.Listen("tcp", address.String())
		if err != nil {
			reservation.Close()
			continue
		}
		l.OnClose(func() { reservation.Close() })
		return address, probe.Close()
	}
	return netip.AddrPort{}, errors.New("found no free port on 127.0.0.1")
}
