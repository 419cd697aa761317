package evidence

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"open-cluster-management.io/gitops-gc/pkg/apis/v1alpha1"
	"open-cluster-management.io/gitops-gc/pkg/orphan"
	"open-cluster-management.io/gitops-gc/pkg/propagation"
)

// Store holds the facts of a whole hub. Watch keeps it current, Load fills it once, and Ingest fills
// it from files.
type Store struct {
	// Works are grouped by their Application's namespace.
	Works *Cache[propagation.Work]
	// Applications are grouped by the cluster that they name.
	Applications *Cache[propagation.Application]
	Sets         *Cache[orphan.Set]
	Placements   *Cache[orphan.Placement]
	// Decisions are grouped by their Placement's name.
	Decisions      *Cache[orphan.Decision]
	Recoveries     *Cache[orphan.Recovery]
	Clusters       *Cache[orphan.Cluster]
	Addons         *Cache[orphan.Addon]
	Reports        *Cache[orphan.Report]
	HubRestores    *Cache[orphan.Restore]
	VeleroRestores *Cache[VeleroRestore]
	// ConfigMaps are grouped by name.
	ConfigMaps *Cache[ConfigMap]
	Namespaces *Cache[Presence]
	CRDs       *Cache[Presence]
	Policies   *Cache[orphan.Settings]
	// Records are grouped by the cause in their saved copy.
	Records *Cache[orphan.Record]

	state Signal

	mu sync.Mutex
	// payloads are those of ingested works.
	payloads map[types.NamespacedName]*propagation.Payload
}

// table is a Cache of any kind.
type table interface {
	describe() *api
	Err() error
	watch(ctx context.Context, hub *Client, crds *Cache[Presence])
	wake()
	fail(err error)
	load(ctx context.Context, hub *Client)
	ingest(raw []byte) error
	ingestNone()
	waitSettled(ctx context.Context)
}

// NewStore returns a Store in which every read fails with ErrNotLoaded.
func NewStore() *Store {
	s := &Store{payloads: map[types.NamespacedName]*propagation.Payload{}}
	s.Works = newCache(works, s.state.Notify)
	s.Applications = newCache(applications, s.state.Notify)
	s.Sets = newCache(sets, s.state.Notify)
	s.Placements = newCache(placements, s.state.Notify)
	s.Decisions = newCache(decisions, s.state.Notify)
	s.Recoveries = newCache(recoveries, s.state.Notify)
	s.Clusters = newCache(clusters, s.state.Notify)
	s.Addons = newCache(addons, s.state.Notify)
	s.Reports = newCache(reports, s.state.Notify)
	s.HubRestores = newCache(hubRestores, s.state.Notify)
	s.VeleroRestores = newCache(veleroRestores, s.state.Notify)
	s.ConfigMaps = newCache(configMaps, s.state.Notify)
	s.Namespaces = newCache(namespaces, s.state.Notify)
	s.CRDs = newCache(crds, s.state.Notify)
	s.Policies = newCache(policies, s.state.Notify)
	s.Records = newCache(records, s.state.Notify)
	return s
}

func (s *Store) tables() []table {
	return []table{
		s.CRDs, s.Works, s.Applications, s.Sets, s.Placements, s.Decisions, s.Recoveries, s.Clusters, s.Addons,
		s.Reports, s.HubRestores, s.VeleroRestores, s.ConfigMaps, s.Namespaces, s.Policies, s.Records,
	}
}

// Source reads from the Store, and whole works through fetch.
func (s *Store) Source(fetch Fetch) Source {
	return Source{
		Fetch: fetch, Applications: s.Applications, Sets: s.Sets, Placements: s.Placements, Decisions: s.Decisions,
		Recoveries: s.Recoveries, Clusters: s.Clusters, Addons: s.Addons, Reports: s.Reports,
		HubRestores: s.HubRestores, VeleroRestores: s.VeleroRestores, ConfigMaps: s.ConfigMaps,
		Namespaces: s.Namespaces, CRDs: s.CRDs, Policies: s.Policies,
	}
}

// Settings are the last ones seen, or the defaults.
func (s *Store) Settings() orphan.Settings {
	return settingsOr(s.Policies.Peek(policyKey))
}

var policyKey = types.NamespacedName{Name: v1alpha1.PolicyName}

func settingsOr(settings *orphan.Settings) orphan.Settings {
	if settings == nil {
		return orphan.SettingsOf(v1alpha1.CollectionPolicySpec{})
	}
	return *settings
}

// Unread returns the resources that cannot be read, with the errors.
func (s *Store) Unread() map[orphan.Resource]error {
	unread := map[orphan.Resource]error{}
	for _, t := range s.tables() {
		if err := t.Err(); err != nil {
			unread[t.describe().resource] = err
		}
	}
	return unread
}

// OnStateChange calls handler whenever the reads of some kind start or stop failing, or its CRD
// comes or goes. Handlers must not block.
func (s *Store) OnStateChange(handler func()) { s.state.Subscribe(handler) }

// Watch keeps the given resources current until ctx ends, or all when none is given.
func (s *Store) Watch(ctx context.Context, hub *Client, only ...orphan.Resource) {
	tables := s.tables()
	s.CRDs.OnChange(func(old, current *Presence) {
		for _, t := range tables {
			if name := string(t.describe().resource); old != nil && old.Name == name || current != nil && current.Name == name {
				t.wake()
			}
		}
	})
	var running sync.WaitGroup
	for _, t := range tables {
		if len(only) == 0 || slices.Contains(only, t.describe().resource) {
			running.Go(func() { t.watch(ctx, hub, s.CRDs) })
		} else {
			t.fail(ErrNotLoaded)
		}
	}
	running.Wait()
}

// settleTimeout keeps one kind that never answers from silencing all reports. It reads as
// ErrNotLoaded until it does.
const settleTimeout = time.Minute

// WaitSettled waits until every kind has either been read or has failed. It returns false if ctx ends first.
func (s *Store) WaitSettled(ctx context.Context) bool {
	patience, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	for _, t := range s.tables() {
		t.waitSettled(patience)
	}
	return ctx.Err() == nil
}

func (c *Cache[T]) waitSettled(ctx context.Context) {
	select {
	case <-c.settled:
	case <-ctx.Done():
	}
}

// Load lists the given resources once, or all when none is given. What fails shows in Unread. Load
// works before Applications, or the work of a new Application can look like an orphan.
func (s *Store) Load(ctx context.Context, hub *Client, only ...orphan.Resource) {
	var running sync.WaitGroup
	for _, t := range s.tables() {
		if len(only) == 0 || slices.Contains(only, t.describe().resource) {
			running.Go(func() { t.load(ctx, hub) })
		}
	}
	running.Wait()
}

func (c *Cache[T]) load(ctx context.Context, hub *Client) {
	facts := map[types.NamespacedName]*T{}
	if _, err := c.pages(ctx, hub, Query{}, func(object client.Object) {
		facts[client.ObjectKeyFromObject(object)] = c.digest(object)
	}); err != nil {
		c.fail(err)
		return
	}
	c.replace(facts, nil)
}

// ErrIrrelevant is what Ingest returns for a kind that no verdict reads.
var ErrIrrelevant = errors.New("no verdict reads this kind")

// Ingest adds one object, given as JSON, and replaces an earlier one of the same name.
func (s *Store) Ingest(kind schema.GroupKind, raw []byte) error {
	if kind == works.gvk.GroupKind() {
		work, payload, err := ParseWork(raw)
		if work != nil {
			s.mu.Lock()
			s.payloads[work.NamespacedName] = payload
			s.mu.Unlock()
			s.Works.put(work.NamespacedName, work)
		}
		if work != nil || err != nil {
			return err
		}
	}
	for _, t := range s.tables() {
		if t.describe().gvk.GroupKind() == kind {
			return t.ingest(raw)
		}
	}
	return ErrIrrelevant
}

func (c *Cache[T]) ingest(raw []byte) error {
	object := c.empty()
	if err := json.Unmarshal(raw, object); err != nil {
		return err
	}
	c.put(client.ObjectKeyFromObject(object), c.digest(object))
	return nil
}

// Ingested is the Fetch of a Store that was filled by Ingest.
func (s *Store) Ingested(_ context.Context, key types.NamespacedName) (*propagation.Work, *propagation.Payload, error) {
	work := s.Works.Peek(key)
	if work == nil {
		return nil, nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return work, s.payloads[key], nil
}

// IngestNone records that the files hold a list of this kind, even if it is empty.
func (s *Store) IngestNone(kind schema.GroupKind) {
	for _, t := range s.tables() {
		if t.describe().gvk.GroupKind() == kind {
			t.ingestNone()
		}
	}
}

func (c *Cache[T]) ingestNone() { c.put(types.NamespacedName{}, nil) }
